"""Checks a proof as docs/receipts.md describes it: check_proof.py PROOF KEY. Exits with 0 if it holds."""

import json
import sys
from base64 import b64decode
from hashlib import sha256
from pathlib import Path

from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PublicKey


def require(holds: bool, problem: str) -> None:
    if not holds:
        sys.exit(problem)


def check(path: Path, key: str) -> None:
    proof = json.loads(path.read_bytes())
    require(proof["format"] == "barbless.proof.v1", "unknown format")

    name, key_id, public = key.split("+", 2)
    origin, size, root, _, signed = proof["checkpoint"].split("\n")[:5]
    signature = b64decode(signed.split(" ")[2])
    require(origin == name and signature[:4].hex() == key_id, "another key")
    body = f"{origin}\n{size}\n{root}\n".encode()
    Ed25519PublicKey.from_public_bytes(b64decode(public)[1:]).verify(signature[4:], body)

    lines = proof["receipt"].split("\n")
    index, last = int(lines[1]), int(size) - 1
    require(lines[0] == "barbless.receipt.v1" and 0 <= index <= last, "not a receipt of this log")
    node = sha256(b"\0" + proof["receipt"].encode()).digest()
    for sibling in map(bytes.fromhex, proof["path"]):
        require(last > 0, "the path is too long")
        if index % 2 == 1 or index == last:
            node = sha256(b"\1" + sibling + node).digest()
            while index % 2 == 0 and index > 0:
                index, last = index // 2, last // 2
        else:
            node = sha256(b"\1" + node + sibling).digest()
        index, last = index // 2, last // 2
    require(last == 0 and node == b64decode(root), "the receipt is not in the log")

    require(bool(proof["prompt"] or proof["answer"]), "no text is shown")
    for side, commitment in (("prompt", lines[7]), ("answer", lines[8])):
        if opening := proof[side]:
            salt, text = bytes.fromhex(opening["salt"]), opening["text"].encode()
            digest = sha256(f"barbless.{side}.v1\0".encode() + salt + text).hexdigest()
            require(len(salt) == 32 and digest == commitment, f"not the {side} that was committed to")


if __name__ == "__main__":
    check(Path(sys.argv[1]), sys.argv[2])
