/* A recursive-descent parser compiles a formula once, into steps for a stack machine. */
#include "definitions/formula_private.h"
#include "util/compiler.h"
#include "util/error.h"
#include "util/parse.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

/* The precedences are perf's. */
static const struct binary_operator {
    char sign;
    unsigned char precedence;
    enum operation operation;
} binary_operators[] = {
    {'/', 6, DIVIDE}, {'*', 6, MULTIPLY}, {'%', 6, REMAINDER}, {'+', 5, ADD}, {'-', 5, SUBTRACT},
    {'<', 4, LESS},   {'>', 4, GREATER},  {'&', 3, AND},       {'^', 2, XOR}, {'|', 1, OR},
};

struct parser {
    struct formula *formula;
    struct token token;
    unsigned depth;
    size_t stack_size, max_stack_size;
    struct token *variables;
    unsigned variable_count;
    bool prunes; /* the text is writable; see pmc__formula_prune() */
};

static void advance_token(struct parser *parser)
{
    parser->token = pmc__formula_scan(parser->token.text + parser->token.length);
}

static bool accept_sign(struct parser *parser, char sign)
{
    if (*parser->token.text != sign)
        return false;
    advance_token(parser);
    return true;
}

static bool accept_word(struct parser *parser, const char *word)
{
    if (!pmc__token_equals(&parser->token, word))
        return false;
    advance_token(parser);
    return true;
}

static int fail_expected(const struct parser *parser, const char *expected)
{
    const struct token *found = &parser->token;
    unsigned char first = (unsigned char)*found->text;
    bool after_slash = parser->formula->step_count > 1 && (!first || strchr("/=,", first));
    const char *hint = after_slash ? "; an event with / or = in its name needs double quotes" : "";

    if (found->kind == TOKEN_END)
        return pmc__fail(PMC_EINVAL, "expected %s at the end of the formula%s", expected, hint);
    if (first == '"' && found->kind == TOKEN_OTHER)
        return pmc__fail(PMC_EINVAL, "a double quote is not closed");
    if (first < ' ' || first > '~')
        return pmc__fail(PMC_EINVAL, "expected %s, not the byte 0x%02x: formulas are plain ASCII",
                         expected, first);
    return pmc__fail(PMC_EINVAL, "expected %s, not '%.*s'%s", expected, (int)found->length,
                     found->text, hint);
}

static int fail_too_deep(void)
{
    return pmc__fail(PMC_ELIMIT,
                     "a formula, including the metrics that it uses, nests at most %d deep",
                     FORMULA_DEPTH_LIMIT);
}

static void emit_step(struct parser *parser, struct step step)
{
    parser->formula->steps[parser->formula->step_count++] = step;
    if (step.operation < ASSIGN && ++parser->stack_size > parser->max_stack_size)
        parser->max_stack_size = parser->stack_size;
    if (step.operation > ASSIGN)
        parser->stack_size -= step.operation == SELECT ? 2 : 1;
}

/* Emits the step for the current token, and advances. */
static int emit_operand(struct parser *parser, struct step step)
{
    emit_step(parser, step);
    advance_token(parser);
    return 0;
}

static int parse_number(struct parser *parser)
{
    const struct token *token = &parser->token;
    double number;
    char *end;

    if (!pmc__parse_double(token->text, &end, &number))
        return pmc__fail_memory();
    if (end != token->text + token->length || !isfinite(number))
        return pmc__fail(PMC_EINVAL, "'%.*s' is not a finite decimal number",
                         (int)strspn(token->text, LETTERS DIGITS "."), token->text);
    return emit_operand(parser, (struct step){.operation = NUMBER, .number = number});
}

static int parse_event(struct parser *parser)
{
    struct formula *formula = parser->formula;
    const struct token *token = &parser->token;
    size_t quote_length = token->kind == TOKEN_QUOTED;
    unsigned index = 0;

    if (token->length == 2 * quote_length)
        return fail_expected(parser, "the name of an event");
    char *name = strndup(token->text + quote_length, token->length - 2 * quote_length);
    if (!name)
        return pmc__fail_memory();
    if (!quote_length)
        pmc__formula_unescape_name(name);
    while (index < formula->event_count && !is_same_name(name, formula->events[index]))
        index++;
    if (index < formula->event_count)
        free(name);
    else
        formula->events[formula->event_count++] = name;
    if (index == FORMULA_EVENT_LIMIT)
        return pmc__fail(PMC_ELIMIT, "a formula has at most %d events", FORMULA_EVENT_LIMIT);
    return emit_operand(parser, (struct step){.operation = EVENT, .index = index});
}

/* Returns variable_count if `name` has not been assigned. */
static unsigned find_variable(const struct parser *parser, const struct token *name)
{
    unsigned index = 0;

    while (index < parser->variable_count &&
           (parser->variables[index].length != name->length ||
            strncasecmp(parser->variables[index].text, name->text, name->length) != 0))
        index++;
    return index;
}

/* The value of the steps from `first` on, or NaN unless they are constant. */
static double evaluate_constant(const struct formula *formula, size_t first)
{
    struct formula part = {formula->steps + first, formula->step_count - first};

    for (size_t i = 0; i < part.step_count; i++)
        if (part.steps[i].operation != NUMBER && part.steps[i].operation < SELECT)
            return NAN;
    return pmc__formula_evaluate(&part, nullptr);
}

static void erase_text(const char *start, const char *end)
{
    memset((char *)start, ' ', (size_t)(end - start));
}

// NOLINTBEGIN(misc-no-recursion): parse_nested() limits the depth
static int parse_conditional(struct parser *parser);
static int parse_factor(struct parser *parser);

static int parse_nested(struct parser *parser, int (*parse)(struct parser *))
{
    int error = ++parser->depth > FORMULA_DEPTH_LIMIT ? fail_too_deep() : parse(parser);

    parser->depth--;
    return error;
}

static int parse_until(struct parser *parser, char sign)
{
    int error = parse_conditional(parser);

    if (!error && !accept_sign(parser, sign))
        error = fail_expected(parser, sign == ',' ? "','" : "')'");
    return error;
}

/* What follows an opening parenthesis: an expression, or "NAME := EXPRESSION". */
static int parse_parenthesized(struct parser *parser)
{
    struct token name = parser->token;
    struct token next = pmc__formula_scan(name.text + name.length);

    if (name.kind != TOKEN_NAME || !pmc__token_equals(&next, ":=") ||
        pmc__token_get_operation(&name) != EVENT)
        return parse_until(parser, ')');
    parser->token = pmc__formula_scan(next.text + next.length);
    int error = parse_until(parser, ')');
    if (error)
        return error;

    unsigned index = find_variable(parser, &name);
    if (index == FORMULA_VARIABLE_LIMIT)
        return pmc__fail(PMC_ELIMIT, "a formula has at most %d variables", FORMULA_VARIABLE_LIMIT);
    if (index == parser->variable_count)
        parser->variables[parser->variable_count++] = name;
    emit_step(parser, (struct step){.operation = ASSIGN, .index = index});
    return 0;
}

static int parse_function(struct parser *parser, enum operation operation)
{
    advance_token(parser);
    int error = accept_sign(parser, '(') ? parse_until(parser, ',') : fail_expected(parser, "'('");
    if (!error)
        error = parse_until(parser, ')');
    emit_step(parser, (struct step){.operation = operation});
    return error;
}

static int parse_name(struct parser *parser, enum operation operation)
{
    struct formula *formula = parser->formula;
    unsigned variable = find_variable(parser, &parser->token);

    if (variable < parser->variable_count)
        return emit_operand(parser, (struct step){.operation = VARIABLE, .index = variable});
    if (operation == EVENT)
        return parse_event(parser);
    if (operation >= ADD)
        return parse_function(parser, operation);
    formula->uses_seconds |= operation == SECONDS;
    formula->uses_tsc |= operation == TSC_HZ;
    formula->uses_calls |= operation == CALLS;
    return emit_operand(parser, (struct step){.operation = operation, .number = NAN});
}

static int parse_negation(struct parser *parser)
{
    emit_step(parser, (struct step){.operation = NUMBER, .number = -1});
    int error = parse_nested(parser, parse_factor);
    emit_step(parser, (struct step){.operation = MULTIPLY});
    return error;
}

static int parse_factor(struct parser *parser)
{
    if (accept_sign(parser, '('))
        return parse_parenthesized(parser);
    if (accept_sign(parser, '-'))
        return parse_negation(parser);
    if (parser->token.kind == TOKEN_NUMBER)
        return parse_number(parser);
    if (parser->token.kind == TOKEN_QUOTED)
        return parse_event(parser);
    if (parser->token.kind == TOKEN_CONSTANT) {
        parser->formula->has_constants = true;
        return emit_operand(parser, (struct step){.operation = NUMBER, .number = NAN});
    }
    enum operation operation =
        parser->token.kind == TOKEN_NAME ? pmc__token_get_operation(&parser->token) : SELECT;
    return operation == SELECT ? fail_expected(parser, "a name, a number or '('")
                               : parse_name(parser, operation);
}

static const struct binary_operator *accept_operator(struct parser *parser, unsigned min_precedence)
{
    for (size_t i = 0;
         i < ARRAY_SIZE(binary_operators) && binary_operators[i].precedence >= min_precedence; i++)
        if (accept_sign(parser, binary_operators[i].sign))
            return &binary_operators[i];
    return nullptr;
}

/* Precedence climbing. All binary operators are left-associative. */
static int parse_binary(struct parser *parser, unsigned min_precedence)
{
    const struct binary_operator *found;
    int error = parse_nested(parser, parse_factor);

    while (!error && (found = accept_operator(parser, min_precedence))) {
        error = parse_binary(parser, found->precedence + 1U);
        emit_step(parser, (struct step){.operation = found->operation});
    }
    return error;
}

/* A, or "A if CONDITION else B". */
static int parse_conditional(struct parser *parser)
{
    const char *start = parser->token.text;
    int error = parse_binary(parser, 0);
    const char *if_word = parser->token.text;
    size_t first_step = parser->formula->step_count;

    if (error || !accept_word(parser, "if"))
        return error;
    error = parse_binary(parser, 0);
    if (!error && !accept_word(parser, "else"))
        error = fail_expected(parser, "'else'");
    if (!error && parser->max_stack_size > FORMULA_STACK_LIMIT)
        error = fail_too_deep();
    if (error)
        return error;

    double condition = parser->prunes ? evaluate_constant(parser->formula, first_step) : NAN;
    const char *alternative = parser->token.text;
    error = parse_nested(parser, parse_conditional);
    emit_step(parser, (struct step){.operation = SELECT});
    /* An assignment in an unreachable branch may be needed later. */
    if (!error && !isnan(condition) && !strstr(start, ":="))
        erase_text(condition != 0 ? if_word : start,
                   condition != 0 ? parser->token.text : alternative);
    return error;
}
// NOLINTEND(misc-no-recursion)

static int parse_formula(struct formula *formula, const char *text, bool prunes)
{
    struct parser parser = {.formula = formula, .token = pmc__formula_scan(text), .prunes = prunes};
    size_t token_count = 1;

    *formula = (struct formula){};
    if (strlen(text) >= FORMULA_LIMIT)
        return pmc__formula_fail_too_long();
    for (struct token next = parser.token; next.length;
         next = pmc__formula_scan(next.text + next.length))
        token_count++;
    /* A token produces at most two steps. */
    formula->steps = malloc(2 * token_count * sizeof *formula->steps);
    formula->events = (char **)calloc(token_count, sizeof *formula->events);
    parser.variables = malloc(token_count * sizeof *parser.variables);
    int error = formula->steps && formula->events && parser.variables ? parse_conditional(&parser)
                                                                      : pmc__fail_memory();
    if (!error && parser.token.kind != TOKEN_END)
        error = fail_expected(&parser, "one of + - * /");
    if (!error && parser.max_stack_size > FORMULA_STACK_LIMIT)
        error = fail_too_deep();
    free(parser.variables);
    if (error)
        pmc__formula_free(formula);
    return error;
}

int pmc__formula_parse(struct formula *formula, const char *text)
{
    return parse_formula(formula, text, false);
}

int pmc__formula_prune(char *text) // NOLINT(readability-non-const-parameter): see erase_text()
{
    struct formula formula;
    int error = parse_formula(&formula, text, true);

    pmc__formula_free(&formula);
    return error;
}

void pmc__formula_free(struct formula *formula)
{
    for (size_t i = 0; i < formula->event_count; i++)
        free(formula->events[i]);
    free((void *)formula->events);
    free(formula->steps);
    *formula = (struct formula){};
}
