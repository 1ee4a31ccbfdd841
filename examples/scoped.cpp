// Scoped regions and an owning event set.
//   c++ -std=c++23 scoped.cpp -lpmcapi
//   PMC_OUTPUT=run.json ./a.out && pmc_report run.json
#include <pmcapi.hpp>

#include <algorithm>
#include <iostream>

static std::vector<unsigned> generate_scrambled(size_t count)
{
    pmc::region region("scramble");
    std::vector<unsigned> numbers(count);

    for (size_t i = 0; i < count; i++)
        numbers[i] = static_cast<unsigned>(i) * 2654435761U;
    return numbers;
}

int main()
try {
    pmc::region main_region("main");
    pmc::set set("task-clock, page-faults");

    set.start();
    std::vector<unsigned> numbers = generate_scrambled(200000);
    {
        pmc::region region("sort");
        std::ranges::sort(numbers);
    }
    const std::vector<uint64_t> &counts = set.stop();

    for (size_t i = 0; i < set.size(); i++)
        std::cout << set.event(i).label << ": " << counts[i] << '\n';
} catch (const pmc::error &error) {
    std::cerr << error.what() << '\n';
    return 1;
}
