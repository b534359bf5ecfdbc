"""A loopback SSH server that runs commands as the current user. OpenSSH's own needs a system account.

Usage: ssh_server.py PORT FOLDER. It writes the client's `key` and `known_hosts` to the folder.
"""

from __future__ import annotations

import asyncio
import sys
from pathlib import Path

import asyncssh


async def serve(port, folder):
    async def run_command(channel):
        pipe = asyncio.subprocess.PIPE
        environment = {"HOME": str(folder), "PATH": "/usr/bin:/bin"}
        process = await asyncio.create_subprocess_shell(
            channel.command, stdin=pipe, stdout=pipe, stderr=pipe, env=environment, cwd=folder
        )
        await channel.redirect(stdin=process.stdin)
        stdout, stderr = await asyncio.gather(process.stdout.read(), process.stderr.read())
        channel.stdout.write(stdout)
        channel.stderr.write(stderr)
        channel.exit(await process.wait())

    host_key, client_key = (asyncssh.generate_private_key("ssh-ed25519") for _ in range(2))
    (folder / "key").touch(mode=0o600)
    client_key.write_private_key(folder / "key")
    server = await asyncssh.listen(
        "127.0.0.1",
        port,
        server_host_keys=[host_key],
        authorized_client_keys=asyncssh.import_authorized_keys(client_key.export_public_key().decode()),
        process_factory=run_command,
        sftp_factory=True,
        encoding=None,
    )
    (folder / "known_hosts").write_text(f"[127.0.0.1]:{port} {host_key.export_public_key().decode()}")
    await server.wait_closed()


if __name__ == "__main__":
    asyncio.run(serve(int(sys.argv[1]), Path(sys.argv[2])))
