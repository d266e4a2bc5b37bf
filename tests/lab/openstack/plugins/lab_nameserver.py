"""The name server that Designate polls: python -m lab_nameserver DATABASE_URL HOST PORT.

It knows each zone's serial, from Designate's own database, and no record.
"""

import socket
import sys

import dns.flags
import dns.message
import dns.opcode
import dns.rcode
import dns.rrset
import sqlalchemy

SERIAL = sqlalchemy.text(
    "SELECT serial FROM zones WHERE name = :name AND deleted = '0' AND action != 'DELETE'"
)


def _answer(database: sqlalchemy.Engine, query: dns.message.Message) -> dns.message.Message:
    reply = dns.message.make_response(query)
    reply.flags |= dns.flags.AA
    if query.opcode() == dns.opcode.QUERY:
        name = query.question[0].name
        with database.connect() as connection:
            serial = connection.scalar(SERIAL, {"name": name.to_text()})
        if serial is None:
            reply.set_rcode(dns.rcode.REFUSED)
        else:
            reply.answer.append(dns.rrset.from_text(name, 0, "IN", "SOA", f". . {serial} 0 0 0 0"))
    return reply


def main(database_url: str, host: str, port: str) -> None:
    database = sqlalchemy.create_engine(database_url, pool_pre_ping=True)
    with socket.socket(type=socket.SOCK_DGRAM) as server:
        server.bind((host, int(port)))
        print("Starting the name server")
        while True:
            query, client = server.recvfrom(4096)
            server.sendto(_answer(database, dns.message.from_wire(query)).to_wire(), client)


if __name__ == "__main__":
    main(*sys.argv[1:])
