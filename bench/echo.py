"""The floor for a call: a JSON echo on uvloop's streams."""

import asyncio
import sys

import msgspec
import uvloop


async def serve(reader, writer):
    while line := await reader.readline():
        writer.write(msgspec.json.encode(msgspec.json.decode(line)) + b"\n")
        await writer.drain()


async def main():
    server = await asyncio.start_unix_server(serve, sys.argv[1])
    print(flush=True)
    await server.serve_forever()


uvloop.run(main())
