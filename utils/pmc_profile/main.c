/* pmc_profile: the functions and source lines in which events happen. */
#include "profile.h"

#include "common/tool.h"
#include "launch/output_file.h"

#include <unistd.h>

int main(int argc, char **argv)
{
    static char error_buffer[BUFSIZ];
    struct options options = options_parse(argc, argv);
    struct report report = {};
    struct launch launch;
    pmc_sampler *sampler = nullptr;
    int status = options.command ? launch_check(options.command[0]) : 0;

    if (status)
        return status;
    setvbuf(stderr, error_buffer, _IOLBF, sizeof error_buffer);
    launch_init(&launch);
    if (options.simulate)
        simulation_prepare(&options, &report);
    else
        sampler = sampling_prepare(&options, &report);

    struct output *out = output_open(options.output);
    struct output *folded = options.folded ? output_open(options.folded) : nullptr;
    if (!options.command && isatty(STDERR_FILENO))
        tool_warn("sampling %s; Ctrl-C ends it", options.scope);
    status = sampler ? sampling_run(sampler, &options, &launch, &report)
                     : simulation_run(&options, &launch, &report);
    if (!status && folded)
        folded_write(&report.stacks, &report.sampling, folded->stream);
    if (!status)
        (options.json ? report_write_json : report_write_text)(&report, &options, out->stream);
    report_free(&report);
    output_close(out, !status);
    output_close(folded, !status);
    return status ? status : launch_exit_status(&launch);
}
