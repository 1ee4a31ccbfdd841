#!/usr/bin/env python3
"""Merging the reports of a parent and its child."""
from fixture import RegionTestCase, build_program, main

PAGE_COUNT = 1000
# Less than the PAGE_COUNT that a second count of the child would add. It allows for fork() and exec().
TOLERANCE = 600


class Children(RegionTestCase):
    def check_total(self, mode, scope, expected_status):
        self.run_program(build_program("gcc", "children.c"), mode, PMC_SCOPE=scope,
                         PMC_EVENTS="page-faults,app::items")
        region = self.load_regions(".")["work",]
        self.assertEqual(region["counts"]["app::items"], 2)
        statuses = region.get("status", {})
        self.assertEqual([statuses.get(event, "exact") for event in ("page-faults", "app::items")],
                         [expected_status, "exact"])
        self.assert_faults(region, 2 * PAGE_COUNT, TOLERANCE)

    def test_the_process_scope_counts_a_forked_child_once(self):
        self.check_total("fork", "process", "estimated")

    def test_the_process_scope_counts_an_executed_child_once(self):
        self.check_total("exec", "process", "estimated")

    def test_a_child_that_is_forked_before_the_first_region_is_added(self):
        self.check_total("early", "process", "exact")

    def test_the_thread_scope_adds_the_child(self):
        self.check_total("fork", "thread", "exact")


main()
