import random

import hpack as oracle
import pytest
from ansible_collections.nodemend.k8s.plugins.module_utils._clients import hpack
from ansible_collections.nodemend.k8s.plugins.module_utils._clients.errors import MalformedReply
from ansible_collections.nodemend.k8s.plugins.module_utils._clients.protobuf import Message, field


def as_bytes(headers):
    return [(name.encode("latin-1"), value.encode("latin-1")) for name, value in headers]


@pytest.mark.parametrize("huffman", [True, False])
def test_decodes_what_another_encoder_sends_across_evictions(huffman):
    source, encoder, decoder = random.Random(1), oracle.Encoder(), hpack.Decoder()
    pool = [(b"x-%d" % n, source.randbytes(source.randrange(300))) for n in range(40)] + [
        (b"all", bytes(range(256)))
    ]
    for turn in range(100):
        if turn % 20 == 19:
            encoder.header_table_size = source.choice([0, 256, 4096])
        headers = source.sample(pool, 5)
        assert as_bytes(decoder.decode(encoder.encode(headers, huffman=huffman))) == headers


def test_static_table():
    block = bytes(0x80 | index for index in range(1, 62))
    assert hpack.Decoder().decode(block) == oracle.Decoder().decode(block)


@pytest.mark.parametrize("size", [0, 126, 127, 128, 255, 20000])
def test_another_decoder_reads_our_headers(size):
    assert oracle.Decoder().decode(hpack.encode([("name", "v" * size)])) == [("name", "v" * size)]


def test_damaged_headers_decode_as_the_oracle_does_or_fail_clearly(mutate):
    source, refused = random.Random(2), 0
    block = oracle.Encoder().encode(
        [(":status", "200"), ("grpc-message", "no such host"), ("a", "b"), ("a", "b")]
    )
    for _ in range(2000):
        damaged = mutate(source, block)
        try:
            expected = oracle.Decoder().decode(damaged, raw=True)
        except oracle.HPACKError:
            expected = None
        try:
            decoded = as_bytes(hpack.Decoder().decode(damaged))
        except MalformedReply:
            refused += 1
            assert expected is None
        else:
            assert expected in (None, decoded)
    assert 500 < refused < 2000


def test_protobuf_wire_format():
    assert field(1, 150) + field(2, "testing") == bytes.fromhex("089601 120774657374696e67")
    unknown_fixed_fields = bytes.fromhex("1d00000000 210000000000000000")
    message = Message(bytes.fromhex("089601 120161 120162") + unknown_fixed_fields)
    assert (message.number(1), message.texts(2), message.text(2), message.text(9)) == (
        150,
        ["a", "b"],
        "b",
        "",
    )


@pytest.mark.parametrize(
    "data", ["08", "08" + "ff" * 11, "120561", "1d00", "0b", "12ffffffffffffffff7f"]
)
def test_broken_protobuf_is_refused(data):
    with pytest.raises(MalformedReply):
        Message(bytes.fromhex(data))
