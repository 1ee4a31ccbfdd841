/* Finds the directory of a cgroup in the hierarchy that has the perf_event controller. */
#include "scope/detail.h"

#include "util/error.h"
#include "util/sysfs.h"

#include <mntent.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>

/* The controller belongs to version 2 unless a hierarchy of version 1 is mounted with it. */
static int find_mount_point(char mount_point[PATH_MAX])
{
    char buffer[2 * PATH_MAX];
    struct mntent entry;
    FILE *mounts = setmntent(pmc__sysfs_format_path(buffer, "/proc/self/mounts"), "re");

    if (!mounts)
        return pmc__fail_errno(errno, "/proc/self/mounts");
    *mount_point = '\0';
    while (getmntent_r(mounts, &entry, buffer, sizeof buffer)) {
        bool is_version_1 =
            strcmp(entry.mnt_type, "cgroup") == 0 && hasmntopt(&entry, "perf_event");

        if (is_version_1 || (!*mount_point && strcmp(entry.mnt_type, "cgroup2") == 0))
            snprintf(mount_point, PATH_MAX, "%s", entry.mnt_dir);
        if (is_version_1)
            break;
    }
    endmntent(mounts);
    return *mount_point ? 0
                        : pmc__fail_static(PMC_EUNAVAIL,
                                           "no cgroup file system with the perf_event controller "
                                           "is mounted; mount cgroup2 on /sys/fs/cgroup");
}

int pmc__find_cgroup(char **directory, const char *name, size_t length)
{
    char mount_point[PATH_MAX], path[PATH_MAX];
    struct stat status;

    if (length == 0)
        return pmc__fail_static(PMC_EINVAL, "cgroup needs a path, as in cgroup:system.slice");
    int error = find_mount_point(mount_point);
    if (error)
        return error;
    size_t prefix_length = strlen(mount_point);
    if (length >= PATH_MAX - prefix_length - 1)
        return pmc__fail(PMC_ELIMIT, "the path of a cgroup has at most %d bytes", PATH_MAX - 1);
    if (length < prefix_length || strncmp(name, mount_point, prefix_length) != 0)
        prefix_length = 0;
    pmc__sysfs_format_path(path, "%s/%.*s", mount_point, (int)(length - prefix_length),
                           name + prefix_length);
    if (stat(path, &status) != 0 || !S_ISDIR(status.st_mode))
        return pmc__fail(
            PMC_ETARGET,
            "there is no such cgroup under %s; /proc/PID/cgroup names that of a process",
            mount_point);
    *directory = strdup(path);
    return *directory ? 0 : pmc__fail_memory();
}
