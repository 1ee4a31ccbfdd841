/* The stack machine that evaluates a parsed formula. */
#include "definitions/formula_private.h"

#include <math.h>

static double load_operand(const struct step *step, const struct formula_input *input,
                           const double *variables)
{
    switch (step->operation) {
    case NUMBER:
        return step->number;
    case EVENT:
        return input->events[step->index];
    case VARIABLE:
        return variables[step->index];
    case SECONDS:
        return input->seconds;
    case TSC_HZ:
        return input->tsc_hz;
    default:
        return input->calls;
    }
}

/* Never divides by zero or orders a NaN, which would trap if the host program has enabled
 * floating-point exceptions. */
static double apply_operation(enum operation operation, double left, double right)
{
    if (isnan(left) || isnan(right))
        return NAN;
    switch (operation) {
    case ADD:
        return left + right;
    case SUBTRACT:
        return left - right;
    case MULTIPLY:
        return left * right;
    case DIVIDE:
        return right == 0 ? NAN : left / right;
    case REMAINDER:
        return trunc(right) == 0 ? NAN : fmod(trunc(left), trunc(right));
    case RATIO:
        return right == 0 ? 0 : left / right;
    case MINIMUM:
        return left < right ? left : right;
    case MAXIMUM:
        return left > right ? left : right;
    case LESS:
        return left < right;
    case GREATER:
        return left > right;
    case AND:
        return left != 0 && right != 0;
    case OR:
        return left != 0 || right != 0;
    default:
        return (left != 0) != (right != 0);
    }
}

// NOLINTBEGIN(clang-analyzer-*): the parser emits an operation only after its operands
/* Both branches of a conditional are evaluated, so every assignment takes effect. */
double pmc__formula_evaluate(const struct formula *formula, const struct formula_input *input)
{
    double stack[FORMULA_STACK_LIMIT + 1];
    double variables[FORMULA_VARIABLE_LIMIT];
    double *top = stack;

    stack[0] = NAN;
    for (size_t i = 0; i < formula->step_count; i++) {
        const struct step *step = &formula->steps[i];

        if (step->operation < ASSIGN) {
            *++top = load_operand(step, input, variables);
        } else if (step->operation >= ADD) {
            top--;
            double result = apply_operation(step->operation, top[0], top[1]);
            *top = isfinite(result) ? result : NAN;
        } else if (step->operation == ASSIGN) {
            variables[step->index] = *top;
        } else {
            top -= 2;
            *top = isnan(top[1]) ? NAN : top[top[1] != 0 ? 0 : 2];
        }
    }
    /* Adding zero turns -0 into 0. */
    return *top + 0.0;
}

/* Tracks the polynomial degree of each value: 0 for a constant, 1 for a sum of events. */
bool pmc__formula_is_linear(const struct formula *formula)
{
    int degrees[FORMULA_STACK_LIMIT + 1] = {};
    int *top = degrees;

    for (size_t i = 0; i < formula->step_count; i++) {
        enum operation operation = formula->steps[i].operation;

        if (operation <= EVENT) {
            *++top = operation == EVENT;
            continue;
        }
        if (operation < ADD || operation > DIVIDE)
            return false;
        int right = *top--;
        if (operation == MULTIPLY)
            *top += right;
        else if (operation == DIVIDE ? right != 0 : *top != right)
            return false;
    }
    return *top == 1;
}
// NOLINTEND(clang-analyzer-*)
