"""Runs everything.py against the SDK's fakes."""

import json
import unittest
from typing import Any

from app import pack
from creel import Failure
from creel.http import Request, Response
from creel.mcp import Server
from creel.testing import FakeHost


def use(part: str) -> Any:
    return json.loads(pack.call("use", {"part": part}))


def answer(request: Request) -> Response:
    if request.url.endswith("/never"):
        raise Failure("HttpResponseTimeout", "unavailable")
    return Response(200, request.body)


class FakesTest(unittest.TestCase):
    def test_each_capability_has_a_fake(self) -> None:
        self.assertRaisesRegex(RuntimeError, "FakeHost", use, "sql")
        pack.configure({"server": "https://a.test"})
        host = FakeHost(
            http=answer, gateway=lambda name, _: {"jobs": [name]}, dirs={"out": "../out"}
        )
        with host:
            self.assertTrue(use("gateway"))
            self.assertEqual(use("sql"), [{"bay": "Å", "depth": 9.5, "crabs": 3}])
            self.assertEqual(use("files"), [["a.txt"], "龙虾"])
            self.assertEqual([use("cache"), use("cache"), host.progress], [1, 2, [1, 1]])
            self.assertEqual(use("http"), [5000, 5000, "TimeoutError"])

    def test_the_low_level_server_says_what_to_use(self) -> None:
        self.assertRaisesRegex(TypeError, "MCPServer", Server, "harbour")
