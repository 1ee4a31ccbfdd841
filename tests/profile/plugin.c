/* Built twice, with another name for its function each time. */
#include "spin.h"

#ifndef PLUGIN
#define PLUGIN plugin_a
#endif

void PLUGIN(long long ns);

void PLUGIN(long long ns)
{
    spin_ns(ns);
}
