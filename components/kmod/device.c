#include "kmod/kmod.h"

#include "util/sysfs.h"

#include <errno.h>
#include <fcntl.h>
#include <grp.h>
#include <stdio.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/stat.h>
#include <unistd.h>

int pmc__kmod_open(struct pmcapi_info *info)
{
    char path[PATH_MAX];
    int fd = open(pmc__sysfs_format_path(path, PMCAPI_DEVICE), O_RDWR | O_CLOEXEC | O_NOCTTY);

    if (fd < 0)
        return errno == ENODEV || errno == ENXIO ? -ENOENT : -errno;
    if (ioctl(fd, PMCAPI_INFO, info) == 0 && info->interface == PMCAPI_INTERFACE)
        return fd;
    close(fd);
    return -EPROTO;
}

void pmc__kmod_format_grants(unsigned grants, char list[GRANT_LIST_SIZE])
{
    snprintf(list, GRANT_LIST_SIZE, "%s%s%s%s", grants & PMCAPI_GRANT_CPU_WIDE ? " cpu_wide=1" : "",
             grants & PMCAPI_GRANT_UNCORE ? " uncore=1" : "",
             grants & PMCAPI_GRANT_KERNEL_MODE ? " kernel_mode=1" : "",
             grants & PMCAPI_GRANT_ENERGY ? " energy=1" : "");
}

static void format_permission_error(char *message, size_t size)
{
    char path[PATH_MAX], group_buffer[4096], gid_string[16];
    struct group group_storage, *group = nullptr;
    struct stat status;

    if (stat(pmc__sysfs_format_path(path, PMCAPI_DEVICE), &status) != 0 ||
        !(status.st_mode & S_IWGRP)) {
        snprintf(message, size,
                 "closed to this user: only root can open " PMCAPI_DEVICE "; an administrator can "
                 "give a group access with the udev rule 60-pmcapi.rules");
        return;
    }
    getgrgid_r(status.st_gid, &group_storage, group_buffer, sizeof group_buffer, &group);
    snprintf(gid_string, sizeof gid_string, "%u", (unsigned)status.st_gid);
    snprintf(message, size,
             "closed to this user; ask an administrator to add you to the group %s, then log in "
             "again",
             group ? group->gr_name : gid_string);
}

void pmc__kmod_format_open_error(int error, char *message, size_t size)
{
    char reason[128];

    if (error == ENOENT)
        snprintf(message, size,
                 "absent (no " PMCAPI_DEVICE "); where users may not call perf_event_open, an "
                 "administrator can install pmcapi.ko to let one group count");
    else if (error == EACCES)
        format_permission_error(message, size);
    else if (error == EPERM)
        snprintf(message, size,
                 "closed to this container or job; give it access to " PMCAPI_DEVICE);
    else if (error == EPROTO)
        snprintf(message, size,
                 "incompatible with this library, which needs interface version %d; install both "
                 "from one release, then reload the module",
                 PMCAPI_INTERFACE);
    else
        snprintf(message, size, "closed: " PMCAPI_DEVICE ": %s",
                 strerror_r(error, reason, sizeof reason));
}

bool pmc__kmod_probe(char *message, size_t size)
{
    struct pmcapi_info info = {};
    char granted[GRANT_LIST_SIZE], missing[GRANT_LIST_SIZE];
    int fd = pmc__kmod_open(&info);

    if (fd < 0) {
        pmc__kmod_format_open_error(-fd, message, size);
        return false;
    }
    close(fd);
    pmc__kmod_format_grants(info.granted, granted);
    pmc__kmod_format_grants(~info.granted, missing);
    snprintf(message, size, "in use where perf_event_open fails: own threads and commands%s%s%s%s",
             *granted ? ", and" : "", granted, *missing ? "; an administrator can add" : "",
             missing);
    return true;
}
