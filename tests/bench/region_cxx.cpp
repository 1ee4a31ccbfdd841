// The loops of region_languages.c through the C++ header.
#include "region_languages.h"

#include <pmcapi.hpp>

namespace
{
const char *events;
std::unique_ptr<pmc::set> set;
} // namespace

void cxx_open(const char *list)
{
    events = list;
    set = std::make_unique<pmc::set>(events);
}

void cxx_run(int running)
{
    if (running)
        set->start();
    else
        set->stop();
}

#define LOOP(name, statement)  \
    void name(long iterations) \
    {                          \
        while (iterations--) { \
            statement;         \
        }                      \
    }

LOOP(cxx_regions, pmc::region region("solve"))
LOOP(cxx_string_regions, static const std::string name("solve"); pmc::region region(name))
LOOP(cxx_start_stop, set->start(); set->stop())
LOOP(cxx_read, set->read())
LOOP(cxx_details, set->details())
LOOP(cxx_reset, set->reset())
LOOP(cxx_size, set->size())
LOOP(cxx_label, set->event(0))
LOOP(cxx_create_destroy, pmc::set temporary_set(events))
