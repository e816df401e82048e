"""Runs the policy on this machine, with no WebAssembly."""

import unittest

from app import policy
from creel import Allow, Call, Deny


class CarefulTest(unittest.TestCase):
    def test_a_destructive_tool_runs_only_if_it_is_listed(self) -> None:
        policy.load({"allow": ["tidy"]})
        self.assertEqual(policy.before(Call("look", "read"), {}), Allow())
        self.assertEqual(policy.before(Call("tidy", "destructive"), {}), Allow())
        self.assertIsInstance(policy.before(Call("wipe", "destructive"), {}), Deny)
