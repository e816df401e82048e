"""Runs the pack's tools on this machine, with no WebAssembly."""

import unittest

from app import pack


class EchoTest(unittest.TestCase):
    def test_echo_returns_its_text(self) -> None:
        self.assertEqual(pack.call("echo", {"text": "hello"}), "hello")
