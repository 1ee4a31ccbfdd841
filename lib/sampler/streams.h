/* A stream is one perf sampling event on one target. This manages the streams of a scope and the
 * ring buffers that they write to. */
#ifndef PMC_LIB_SAMPLER_STREAMS_H
#define PMC_LIB_SAMPLER_STREAMS_H

#include "event/event.h"
#include "perf_common/handle.h"
#include "sampler/poller.h"
#include "sampler/ring.h"
#include "scope/scope.h"

#include <pmcapi/sample.h>

constexpr uint64_t FORMAT_LOST = 1 << 4; /* PERF_FORMAT_LOST, which older headers lack */

/* The layout of perf's read() format. */
struct stream_counts {
    uint64_t events;
    uint64_t enabled_ns, running_ns;
    uint64_t lost; /* records dropped because the ring was full; 0 before Linux 6.0 */
};

struct stream {
    perf_handle handle;
    struct target target;
    unsigned term_count; /* of the event, on this stream's core type; 0 if it only reports tasks */
    bool has_hung_up;
    struct stream_counts counts; /* of the last successful read() */
};

/* All zero is the closed state. */
struct streams {
    struct stream *items; /* sorted by thread, then by CPU */
    size_t count;
    size_t first_live_index; /* of the first stream that has not hung up */
    struct poller poller;
    perf_handle guard; /* see open_guard(); 0 if there is none */
    bool is_hardware;
    bool has_closed_fd;          /* the program has closed one of the descriptors */
    unsigned precision;          /* the lowest precise_ip of the streams that take samples */
    struct perf_event_attr attr; /* of the last stream opened; all have the same record layout */
    unsigned modes;              /* the privilege modes that are sampled */
    struct rings rings;
    size_t ring_bytes;
};

/* Opens the streams disabled. On failure `streams` is closed. `opts` has its defaults filled in. */
[[nodiscard]] int pmc__streams_open(struct streams *streams, const struct event *event,
                                    struct scope *scope, const struct pmc_sampler_opts *opts);
void pmc__streams_close(struct streams *streams, bool forked);

[[nodiscard]] int pmc__streams_enable(struct streams *streams, bool enable);

/* Stops polling the streams whose threads have all exited, and returns whether any stream is left.
 * Returns false if the program has closed a descriptor that polling depends on. */
bool pmc__streams_poll_live(struct streams *streams);

struct stream_totals {
    uint64_t events, lost;
    double coverage; /* the fraction of the run time in which the event had a counter */
};

struct stream_totals pmc__streams_read_totals(struct streams *streams);

#endif
