"""FastMCP's OpenAPI server, at its cheapest: stateless, JSON replies, no access log."""
import json
import sys

import httpx
from fastmcp import FastMCP

address, document_path, api_key = sys.argv[1:]
host, port = address.split(":")
with open(document_path) as file:
    document = json.load(file)
client = httpx.AsyncClient(base_url=document["servers"][0]["url"], headers={"X-Api-Key": api_key}, timeout=60)
FastMCP.from_openapi(document, client=client).run(
    transport="http", host=host, port=int(port), stateless_http=True, json_response=True, show_banner=False, log_level="warning"
)
