"""The keys and signed claims that NATS's own tool, which Debian lacks, would make for a server that trusts an operator."""
import base64
import binascii
import json
import os
import subprocess
from pathlib import Path

OPERATOR, ACCOUNT, USER, SEED = 14 << 3, 0, 20 << 3, 18 << 3
PKCS8_ED25519 = bytes.fromhex("302e020100300506032b657004220420")
UNLIMITED = dict(subs=-1, data=-1, payload=-1)


def key_text(raw):
    return base64.b32encode(raw + binascii.crc_hqx(raw, 0).to_bytes(2, "little")).decode().rstrip("=")


def part(raw):
    return base64.urlsafe_b64encode(raw).decode().rstrip("=")


class Key:
    def __init__(self, kind):
        secret = os.urandom(32)
        self.seed, self.file = key_text(bytes([SEED | kind >> 5, kind << 3 & 255]) + secret), Path(f"{secret[:4].hex()}.der")
        self.file.write_bytes(PKCS8_ED25519 + secret)
        public = subprocess.check_output(["openssl", "pkey", "-inform", "DER", "-in", self.file, "-pubout", "-outform", "DER"])
        self.public = key_text(bytes([kind]) + public[-32:])

    def vouch(self, other, kind, **claims):
        body = dict(iss=self.public, sub=other.public, nats=dict(type=kind, version=2, **claims))
        text = ".".join(part(json.dumps(each).encode()) for each in (dict(typ="JWT", alg="ed25519-nkey"), body))
        Path("claims").write_text(text)
        return text + "." + part(subprocess.check_output(
            ["openssl", "pkeyutl", "-sign", "-rawin", "-keyform", "DER", "-inkey", self.file, "-in", "claims"]))


class Operator:
    """`config` is for the server."""

    def __init__(self):
        key, system, self.account = Key(OPERATOR), Key(ACCOUNT), Key(ACCOUNT)
        limits = dict(UNLIMITED, conn=-1, disk_storage=-1, mem_storage=-1, streams=-1, consumer=-1)
        accounts = {system.public: key.vouch(system, "account"),
                    self.account.public: key.vouch(self.account, "account", limits=limits)}
        self.config = (f'operator: "{key.vouch(key, "operator")}"\nsystem_account: {system.public}\n'
                       f"resolver: MEMORY\nresolver_preload: {json.dumps(accounts)}")

    def credentials(self):
        """A new user's file."""
        user = Key(USER)
        return "".join(f"-----BEGIN {title}-----\n{text}\n------END {title}------\n\n" for title, text in (
            ("NATS USER JWT", self.account.vouch(user, "user", **UNLIMITED)), ("USER NKEY SEED", user.seed)))
