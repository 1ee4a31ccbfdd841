/* pmcapi: CPU performance counters on Linux. Link with -lpmcapi; there is no init call. */
#ifndef PMCAPI_H
#define PMCAPI_H

#include <pmcapi/base.h>
#include <pmcapi/clock.h>
#include <pmcapi/counter.h>
#include <pmcapi/event.h>
#include <pmcapi/metric.h>
#include <pmcapi/region.h>
#include <pmcapi/sample.h>
#include <pmcapi/scope.h>
#include <pmcapi/set.h>

#endif
