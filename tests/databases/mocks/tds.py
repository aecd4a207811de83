"""As much of SQL Server's protocol as the real `sqlcmd` needs. It runs no SQL: a function answers each batch."""

import socketserver
import struct
import threading

PRELOGIN, LOGIN, BATCH = 0x12, 0x10, 0x01
# Only the option for encryption, which is not supported.
PRELOGIN_ANSWER = b"\x01\x00\x06\x00\x01\xff\x02"


def token(kind, body):
    return struct.pack("<BH", kind, len(body)) + body


def message(text, is_error):
    spelled = text.encode("utf-16-le")
    head = struct.pack("<IBBH", 50001 * is_error, 1, 16 * is_error, len(spelled) // 2)
    return token(0xAA if is_error else 0xAB, head + spelled + bytes(6))


def done(failed=False):
    return struct.pack("<BHHQ", 0xFD, 2 * failed, 0, 0)


class Server(socketserver.ThreadingTCPServer):
    """`respond` gives the lines that a batch prints, or raises its error. `sessions` has each connection's batches."""

    daemon_threads = True

    def __init__(self, respond):
        super().__init__(("127.0.0.1", 0), Handler)
        self.respond, self.sessions = respond, []
        threading.Thread(target=self.serve_forever, daemon=True).start()


class Handler(socketserver.StreamRequestHandler):
    def handle(self):
        batches, body = [], b""
        self.server.sessions.append(batches)
        while header := self.rfile.read(8):
            kind, status, length = struct.unpack(">BBH4x", header)
            body += self.rfile.read(length - 8)
            if status & 1:
                answer, body = self.answer(kind, body, batches), b""
                for start in range(0, len(answer), 4000):
                    part = answer[start : start + 4000]
                    self.wfile.write(struct.pack(">BBH4x", 4, start + 4000 >= len(answer), len(part) + 8) + part)

    def answer(self, kind, body, batches):
        if kind == PRELOGIN:
            return PRELOGIN_ANSWER
        if kind == LOGIN:
            return token(0xAD, b"\x01\x74\x00\x00\x04\x00\x10\x00\x00\x00") + done()
        assert kind == BATCH
        batches.append(body[int.from_bytes(body[:4], "little") :].decode("utf-16-le"))
        try:
            return b"".join(message(line, False) for line in self.server.respond(batches[-1])) + done()
        except RuntimeError as error:
            return message(str(error), True) + done(True)
