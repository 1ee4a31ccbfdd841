// Uses all of pmcapi.hpp. The exit status is the line number of the first failed check. This file
// is also compiled as C++11, the oldest standard that the header supports.
#include "touch.h"

#include <clocale>
#include <cstdlib>
#include <pmcapi.hpp>

#define CHECK(condition) ((condition) ? (void)0 : std::exit(__LINE__))

// Under a sanitizer the counts are unknown, and languages.py reports the test as skipped.
#ifdef SANITIZED_LIBRARY
#define CHECK_FAULTS(actual, expected) ((void)(actual))
#else
#define CHECK_FAULTS(actual, expected) CHECK((actual) == (expected))
#endif

static void throw_inside()
{
    pmc::region region(std::string("thro") + "wn");
    touch_pages(5);
    pmc::set set("no-such-event");
}

int main()
{
    std::setlocale(LC_ALL, "");
    touch_pages(1);
    pmc::region outer("outer");
    try {
        throw_inside();
        CHECK(false);
    } catch (const pmc::error &error) {
        CHECK(error.code() == PMC_ENAME);
        CHECK(std::string(error.what()).find("no-such-event") != std::string::npos);
    }
    {
        pmc::region unnamed(static_cast<const char *>(nullptr));
    }

    pmc::set first("task-clock");
    first.add("page-faults");
    pmc::set set = std::move(first);
    CHECK(set.size() == 2 && set.event(1).name == std::string("page-faults"));
    pmc::region last("last");
    set.start();
    set.read();
    set.reset();
    touch_pages(40);
    CHECK_FAULTS(set.read()[1], 40);
    touch_pages(2);
    CHECK_FAULTS(set.stop()[1], 42);
    CHECK(set.details()[1].status == PMC_EXACT);
}
