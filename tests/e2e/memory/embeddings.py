"""Serves a small real embedding model as an OpenAI-compatible endpoint on a loopback port."""

import json
import sys
from http.server import BaseHTTPRequestHandler, HTTPServer

import numpy
import onnxruntime
from huggingface_hub import hf_hub_download
from tokenizers import Tokenizer

MODEL = "Xenova/all-MiniLM-L6-v2"

onnxruntime.disable_telemetry_events()
tokenizer = Tokenizer.from_file(hf_hub_download(MODEL, "tokenizer.json"))
tokenizer.padding = None
encoder = tokenizer.compile()
session = onnxruntime.InferenceSession(hf_hub_download(MODEL, "onnx/model.onnx"))


def embed(text):
    ids = numpy.array([encoder.encode(text).ids], dtype=numpy.int64)
    inputs = {
        "input_ids": ids,
        "attention_mask": numpy.ones_like(ids),
        "token_type_ids": numpy.zeros_like(ids),
    }
    return session.run(None, inputs)[0][0].mean(axis=0).tolist()


class Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        self.answer({})

    def do_POST(self):
        texts = json.loads(self.rfile.read(int(self.headers["content-length"])))["input"]
        self.answer({"data": [{"index": n, "embedding": embed(t)} for n, t in enumerate(texts)]})

    def answer(self, body):
        self.send_response(200)
        self.end_headers()
        self.wfile.write(json.dumps(body).encode())


HTTPServer(("127.0.0.1", int(sys.argv[1])), Handler).serve_forever()
