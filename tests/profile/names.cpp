// A function whose name needs demangling.
#include "spin.h"

namespace solver
{
template <typename T> struct Grid {
    NOINLINE_UNSANITIZED void relax(T ns)
    {
        spin_ns(ns);
    }
};
} // namespace solver

int main()
{
    solver::Grid<long>().relax(50000000);
}
