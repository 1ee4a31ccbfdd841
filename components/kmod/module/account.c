/* SPDX-License-Identifier: BSD-3-Clause OR GPL-2.0-only */
/* The per-user limit on counters. The module cannot make a fork fail, so the inherited copies that
 * a fork creates are charged afterwards, and revoked if they take the user over the limit. */
#include "internal.h"

#include <linux/module.h>
#include <linux/slab.h>
#include <linux/user_namespace.h>

unsigned int max_counters = 65536;
module_param(max_counters, uint, 0644);
MODULE_PARM_DESC(max_counters, "Per-user limit, including inherited copies (default: 65536)");

struct account {
    struct list_head node;
    struct list_head sets;
    kuid_t user;
    atomic_long_t counter_count;
    /* An upper bound: only a recount subtracts the copies that have exited. */
    atomic_long_t copy_count;
    struct rcu_head rcu;
};

/* Protects `accounts` and each account's `sets`. Acquired before the lock of a set. */
static DEFINE_MUTEX(accounts_lock);
static LIST_HEAD(accounts);

static bool is_over_limit(const struct account *account)
{
    return atomic_long_read(&account->counter_count) + atomic_long_read(&account->copy_count) >
           (unsigned long)READ_ONCE(max_counters);
}

/* Recomputes copy_count. Returns the set with the most copies if the account is still over the
 * limit, and NULL otherwise. */
static struct set *recount_copies(struct account *account)
{
    unsigned long total = 0, max_copies = 0;
    struct set *set, *largest = NULL;

    atomic_long_set(&account->copy_count, 0);
    list_for_each_entry(set, &account->sets, account_node) {
        unsigned long copies = set_count_copies(set);

        total += copies;
        if (copies > max_copies) {
            max_copies = copies;
            largest = set;
        }
    }
    atomic_long_add(total, &account->copy_count);
    total += atomic_long_read(&account->counter_count);
    return total > READ_ONCE(max_counters) ? largest : NULL;
}

static void enforce_limit(struct work_struct *work)
{
    struct account *account;
    struct set *set;

    mutex_lock(&accounts_lock);
    list_for_each_entry(account, &accounts, node) {
        while (is_over_limit(account) && (set = recount_copies(account))) {
            set_revoke_inherited(set);
            pr_info_ratelimited(
                "pmcapi: uid %u exceeded max_counters=%u; inherited counters revoked\n",
                from_kuid_munged(&init_user_ns, account->user), READ_ONCE(max_counters));
        }
    }
    mutex_unlock(&accounts_lock);
}

static DECLARE_WORK(enforce_limit_work, enforce_limit);

void account_charge_copy(struct account *account)
{
    atomic_long_inc(&account->copy_count);
    if (is_over_limit(account))
        queue_work(system_unbound_wq, &enforce_limit_work);
}

int account_charge(struct account *account, unsigned int counter_count)
{
    atomic_long_add(counter_count, &account->counter_count);
    if (!is_over_limit(account))
        return 0;

    mutex_lock(&accounts_lock);
    recount_copies(account);
    mutex_unlock(&accounts_lock);
    if (!is_over_limit(account))
        return 0;
    account_uncharge(account, counter_count);
    return -EDQUOT;
}

void account_uncharge(struct account *account, unsigned int counter_count)
{
    atomic_long_sub(counter_count, &account->counter_count);
}

/* All users in a user namespace are charged to the unprivileged user who created it. */
static kuid_t get_charged_user(void)
{
    kuid_t user = current_euid();

    for (const struct user_namespace *user_ns = current_user_ns(); user_ns->parent;
         user_ns = user_ns->parent)
        if (!uid_eq(user_ns->owner, GLOBAL_ROOT_UID))
            user = user_ns->owner;
    return user;
}

static struct account *find_or_create_account(kuid_t user)
{
    struct account *account;

    list_for_each_entry(account, &accounts, node)
        if (uid_eq(account->user, user))
            return account;
    account = kzalloc(sizeof(*account), GFP_KERNEL_ACCOUNT);
    if (account) {
        account->user = user;
        INIT_LIST_HEAD(&account->sets);
        list_add(&account->node, &accounts);
    }
    return account;
}

int account_add_set(struct set *set)
{
    mutex_lock(&accounts_lock);
    set->account = find_or_create_account(get_charged_user());
    if (set->account)
        list_add(&set->account_node, &set->account->sets);
    mutex_unlock(&accounts_lock);
    return set->account ? 0 : -ENOMEM;
}

void account_remove_set(struct set *set)
{
    struct account *account = set->account;

    mutex_lock(&accounts_lock);
    list_del(&set->account_node);
    if (list_empty(&account->sets)) {
        list_del(&account->node);
        kfree_rcu(account, rcu);
    }
    mutex_unlock(&accounts_lock);
}

void account_exit(void)
{
    cancel_work_sync(&enforce_limit_work);
}
