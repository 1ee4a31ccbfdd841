/* SPDX-License-Identifier: BSD-3-Clause OR GPL-2.0-only */
/* The file operations of /dev/pmcapi, and module initialisation. */
#include "internal.h"

#include <linux/fs.h>
#include <linux/miscdevice.h>
#include <linux/module.h>
#include <linux/sched/signal.h>
#include <linux/slab.h>
#include <linux/uaccess.h>

/* Permission was checked at open. A descriptor that was inherited, sent over a socket or kept open
 * across an exec must not give that permission, or the counts, to anyone else. */
static bool is_owned_by_caller(const struct set *set)
{
    return task_tgid(current) == set->process && current->self_exec_id == set->exec_id &&
           uid_eq(current_euid(), set->user);
}

static noinline long get_info(struct pmcapi_info __user *argument)
{
    struct pmcapi_info info = {.interface = PMCAPI_INTERFACE,
                               .granted = policy_get_grants(),
                               .max_counters = READ_ONCE(max_counters)};

    return copy_to_user(argument, &info, sizeof(info)) ? -EFAULT : 0;
}

static noinline long add_from_user(struct set *set, struct pmcapi_add __user *argument)
{
    struct pmcapi_add request;
    int error;

    if (copy_from_user(&request, argument, sizeof(request)))
        return -EFAULT;
    error = set_add_counter(set, &request);
    return error == -EACCES && put_user(request.missing, &argument->missing) ? -EFAULT : error;
}

static noinline long probe_from_user(struct set *set, const struct pmcapi_trial __user *argument)
{
    struct pmcapi_trial *request = memdup_user(argument, sizeof(*request));
    int error;

    if (IS_ERR(request))
        return PTR_ERR(request);
    error = probe_events(request, set->account);
    kfree(request);
    return error;
}

static long device_ioctl(struct file *file, unsigned int command, unsigned long argument)
{
    struct set *set = file->private_data;
    void __user *pointer = (void __user *)argument;

    if (!is_owned_by_caller(set))
        return -EPERM;
    if (likely(command == PMCAPI_READ))
        return set_read(set, pointer);
    switch (command) {
    case PMCAPI_INFO:
        return get_info(pointer);
    case PMCAPI_ADD:
        return add_from_user(set, pointer);
    case PMCAPI_KEEP:
        set_truncate(set, argument);
        return 0;
    case PMCAPI_ENABLE:
        if (argument > 1)
            return -EINVAL;
        set_enable(set, argument);
        return 0;
    case PMCAPI_TRIAL:
        return probe_from_user(set, pointer);
    default:
        return -ENOTTY;
    }
}

static int device_open(struct inode *inode, struct file *file)
{
    struct set *set = kzalloc(sizeof(*set), GFP_KERNEL_ACCOUNT);

    if (!set)
        return -ENOMEM;
    mutex_init(&set->lock);
    INIT_LIST_HEAD(&set->counters);
    if (account_add_set(set)) {
        kfree(set);
        return -ENOMEM;
    }
    set->process = get_pid(task_tgid(current));
    set->exec_id = current->self_exec_id;
    set->user = current_euid();
    file->private_data = set;
    return nonseekable_open(inode, file);
}

static int device_release(struct inode *inode, struct file *file)
{
    struct set *set = file->private_data;

    set_truncate(set, 0);
    account_remove_set(set);
    put_pid(set->process);
    kfree(set->cpu_lists);
    kfree(set);
    return 0;
}

static const struct file_operations device_operations = {
    .owner = THIS_MODULE,
    .open = device_open,
    .release = device_release,
    .unlocked_ioctl = device_ioctl,
    .compat_ioctl = device_ioctl,
};

static struct miscdevice device = {
    .minor = MISC_DYNAMIC_MINOR,
    .name = "pmcapi",
    .fops = &device_operations,
    .mode = 0600,
};

/* Also undoes a partial initialisation. */
static void release_resources(void)
{
    inherit_exit();
    account_exit();
    energy_exit();
    policy_exit();
}

static int __init pmcapi_init(void)
{
    int error = policy_init();

    if (!error)
        error = inherit_init();
    if (!error)
        error = misc_register(&device);
    if (error)
        release_resources();
    return error;
}

static void __exit pmcapi_exit(void)
{
    misc_deregister(&device);
    release_resources();
}

module_init(pmcapi_init);
module_exit(pmcapi_exit);

MODULE_DESCRIPTION("Performance counters for a trusted group, and for kernel code");
MODULE_LICENSE("Dual BSD/GPL");
MODULE_VERSION("0.2.0");
