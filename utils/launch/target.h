/* The target of a measurement: the command that the tool launches, or a scope. */
#ifndef PMC_UTILS_LAUNCH_TARGET_H
#define PMC_UTILS_LAUNCH_TARGET_H

enum target_kind { TARGET_COMMAND, TARGET_PROCESSES, TARGET_THREADS, TARGET_CPUS };

/* The library's scope for the command. */
#define COMMAND_SCOPE "commands"

/* Whether `argument` is "system" or has the form NAME:NUMBER. */
bool looks_like_scope(const char *argument);

/* Stores the argument of --scope in *scope. Exits if the option was already given. */
void store_scope_option(const char **scope, const char *argument);

/* Classifies `scope` by its first keyword; null means the command. Exits if the keyword would
 * select the tool's own thread or process, or if it requires a command and `has_command` is false.
 */
enum target_kind get_target_kind(const char *scope, bool has_command);

#endif
