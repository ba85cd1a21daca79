"""Just enough of a NATS client to read and write a fleet by docs/fleet.md. It shares no code with the product."""
import base64
import collections
import contextlib
import itertools
import json
import queue
import re
import socket
import threading
import uuid

from programs import PATIENCE, wait_for

Message = collections.namedtuple("Message", "subject headers body")


def token(name):
    return re.sub(rb"[^A-Za-z0-9_-]", lambda found: b"=%02X" % found[0][0], name.encode()).decode()


def parse_headers(block):
    return dict(line.split(": ", 1) for line in block.decode().split("\r\n")[1:] if line)


class NatsClient:
    def __init__(self, port, **login):
        self.socket = socket.create_connection(("127.0.0.1", port))
        self.socket.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        self.reader, self.lock = self.socket.makefile("rb"), threading.Lock()
        self.queues, self.ids, self.errors, self.pongs = {}, itertools.count(), [], queue.Queue()
        self.reader.readline()
        self.send(b"CONNECT %s\r\n" % json.dumps(dict(verbose=False, headers=True, no_responders=True, **login)).encode())
        self.thread = threading.Thread(target=self.read, daemon=True)
        self.thread.start()
        self.inbox = f"_INBOX.{uuid.uuid4().hex}"
        self.replies = self.subscribe(f"{self.inbox}.*")

    def close(self):
        with contextlib.suppress(OSError):
            self.socket.shutdown(socket.SHUT_RDWR)
        self.thread.join()
        self.reader.close()
        self.socket.close()

    def send(self, data):
        with self.lock:
            self.socket.sendall(data)

    def read(self):
        with contextlib.suppress(OSError):
            while line := self.reader.readline():
                verb, *words = line.decode().split()
                if verb in ("MSG", "HMSG"):
                    head, data = int(words[-2]) if verb == "HMSG" else 0, self.reader.read(int(words[-1]) + 2)
                    self.queues[words[1]].put(Message(words[0], parse_headers(data[:head]), data[head:-2]))
                elif verb == "PING":
                    self.send(b"PONG\r\n")
                elif verb == "PONG":
                    self.pongs.put(None)
                elif verb == "-ERR":
                    self.errors.append(line.decode())

    def flush(self):
        self.send(b"PING\r\n")
        self.pongs.get(timeout=PATIENCE)

    def subscribe(self, subject):
        self.queues[number := str(next(self.ids))] = queue.Queue()
        self.send(f"SUB {subject} {number}\r\n".encode())
        self.flush()
        return self.queues[number]

    def publish(self, subject, body=b"", reply="", headers=None):
        body = body if isinstance(body, bytes) else json.dumps(body).encode()
        if headers:
            head = "".join(["NATS/1.0\r\n", *(f"{key}: {value}\r\n" for key, value in headers.items()), "\r\n"]).encode()
            self.send(f"HPUB {subject} {reply} {len(head)} {len(head + body)}\r\n".encode() + head + body + b"\r\n")
        else:
            self.send(f"PUB {subject} {reply} {len(body)}\r\n".encode() + body + b"\r\n")

    def try_request(self, subject, body=b""):
        """None if there is no answer, or JetStream has no leader."""
        self.publish(subject, body, reply := f"{self.inbox}.{next(self.ids)}")
        with contextlib.suppress(queue.Empty):
            while (message := self.replies.get(timeout=1)).subject != reply:
                pass
            answer = json.loads(message.body or "null")
            return None if answer and answer.get("error", {}).get("err_code") == 10008 else answer

    def request(self, subject, body=b""):
        return wait_for(lambda: self.try_request(subject, body))

    def put(self, bucket, key, value):
        assert "error" not in self.request(f"$KV.{bucket}.{key}", value)

    def stored(self, stream, subject=">"):
        """All of a stream's messages on those subjects, in order."""
        found, sequence = [], 1
        api = f"$JS.API.STREAM.MSG.GET.{stream}"
        while message := self.request(api, dict(seq=sequence, next_by_subj=subject)).get("message"):
            found.append(Message(message["subject"], parse_headers(base64.b64decode(message.get("hdrs", ""))),
                                 base64.b64decode(message.get("data", ""))))
            sequence = message["seq"] + 1
        return found

    def bucket(self, name):
        return {message.subject.split(".", 2)[2]: json.loads(message.body) for message in self.stored(f"KV_{name}")
                if "KV-Operation" not in message.headers}

    def events(self, name):
        return [json.loads(message.body) for message in self.stored("mvec-events", f"mvec.events.{token(name)}")]
