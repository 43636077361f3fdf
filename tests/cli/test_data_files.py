"""Data files as people save them, and the files that `run --out` writes."""

import numpy as np
import pytest

from backend.abi.signature import ParameterKind, usual_parameter
from backend.base.errors import Error
from gbetui.run.data.values import argument_value
from tests.encode.ocloc import ZEBIN, compiled
from tests.inputs import SCALE, saved

TRIPLES = """kernel void k(global const float3 *in, global float3 *out) {
    out[get_global_id(0)] = in[get_global_id(0)].zyx;
}"""
TYPEDEF = "typedef float real; kernel void k(real a, global real *x) { x[get_global_id(0)] *= a; }"


@pytest.fixture
def read(tmp_path, monkeypatch):
    """What a parameter `x` gets from a value. `content` goes into the file that it names."""
    monkeypatch.chdir(tmp_path)

    def read(value, content=None, type="float*"):
        if content is not None:
            saved(tmp_path, value.removeprefix("raw:").partition(":")[0], content)
        return argument_value(usual_parameter("x", ParameterKind.GLOBAL, type), value)

    return read


@pytest.mark.parametrize(
    "content",
    [
        "1.5,-2\n3,1004.25\n",
        "1.5\n-2\n3\n1004.25",
        "1.5, -2, 3, 1004.25,\n",
        "1.5   -2 3\n  1004.25\n",
        "1.5\t-2\n3\t1004.25\n",
        "[[1.5, -2],\n [3, 1004.25]]\n",
        "\ufeffa,b\r\n1.5,-2\r\n\r\n3,1004.25\r\n,\r\n",
        "a,b\r\n1.5,-2\r\n3,1004.25\r\n".encode("utf-16"),
        "Länge;Höhe\n1,5;-2\n3;1.004,25\n".encode("latin-1"),
        "sep=;\n1,5\n-2\n3\n1004,25\n",
        "length\n1,5\n-2\n3\n1004,25\n",
        '"1,5"\n"-2"\n"3"\n"1 004,25"\n',
        'a,b\n"1.5","\u22122"\n3,"1,004.25"\n',
        "# made today\nA report, at last; final\n\na,b\nm,kg\n1.5e0,-2 # first\n3,1004.25\n",
        "who,length,remark\nann,1.5,ok\nbob,-2,\ncy,3,late\ndee,1004.25,ok\n",
        ",0,1\n0,1.5,-2\n1,3,1004.25\n",
        ",a,b\n7,1.5,-2\n3,3,1004.25\n",
        "name,X,y\nann,1.5,9\nbob,-2,9\ncy,3,9\ndee,1004.25,\n",
    ],
)
def test_a_table_gives_its_numbers_row_by_row(read, content):
    for name in ("x.csv", "x.txt", "x.dat"):
        assert read(name, content).ravel().tolist() == [1.5, -2, 3, 1004.25]


@pytest.mark.parametrize(
    ("content", "type", "message"),
    [
        ("1,5\n2,5\n", "float*", "line 1: the comma in '1,5' may part columns or belong to a"),
        ("999\n1,000\n", "int*", "line 2: the comma in '1,000'"),
        ('"1,234"\n5\n', "float*", "line 1, column 1: '1,234' may have a decimal mark or a"),
        ("999;1.000\n", "int*", "line 1, column 2: '1.000' may have"),
        ("1,5;2\n2.5;3\n", "float*", "'1,5' has a decimal comma, but '2.5' on line 2"),
        ("1,2,3\n4,,6\n", "int*", "line 2, column 2: a value is missing"),
        ("1 2\n3 4 5\n", "int*", "line 1, column 3: a value is missing"),
        ("a,b,c\n1,2\n3,4\n", "int*", "the column 'c' is empty"),
        ("#N/A\n1\n2\n", "int*", "line 1, column 1: '#N/A' is not a number"),
        ("v\n1\n#DIV/0!\n", "int*", "line 3, column 1: '#DIV/0!' is not a number"),
        ("1.5kg\n2\n", "float*", "line 1, column 1: '1.5kg' is not a number"),
        ("ann,1\nbob,2\n", "int*", "'ann' is not a number.*FILE:COLUMN"),
        ("id,value\n1,7\n2,8\n", "int*", "'id' may be data or row numbers"),
        ("0,1\n0.5,1.5\n", "float*", "line 1: this row may be data or column numbers"),
        ("who,x\nann,1\nTotal,1\n", "int*", "line 3: this row sums up the others"),
        ("1\n2.5\n", "int*", "line 2, column 1: 2.5 is not a whole number"),
        ("1\n256\n", "uchar*", "256 does not fit in uint8.*raw:x.csv passes its bytes"),
        ("1e999\n", "double*", "1e999 does not fit in float64"),
        ('v\n1\n""\n2\n', "int*", "line 3: a value is missing"),
        ("a,b\n1,5,2,5\n", "float*", "line 1: the header has 2 columns, and the data has 4"),
        ("1 2\n3 4\n", "float3*", "it has 2 columns, and the vectors have 3"),
        ("1 2 3\n4 5 6\n7 8\n", "float3*", "line 3, column 3: a value is missing"),
        ("a,b\n", "int*", "it holds no numbers"),
        (b"\1\0\2\3\4", "int*", "is not text"),
    ],
)
def test_a_doubtful_table_is_refused_with_the_cause_and_place(read, content, type, message):
    with pytest.raises(Error, match=f"x.csv.*{message}"):
        read("x.csv", content, type)


def test_the_type_and_a_first_line_settle_what_a_comma_means(read):
    assert read("x.csv", "1,5\n2,5\n", "int*").tolist() == [[1, 5], [2, 5]]
    assert read("x.csv", "1,5\n2,5\n", "float2*").tolist() == [[1, 5], [2, 5]]
    assert read("x.csv", "sep=,\n1,5\n2,5\n").tolist() == [[1, 5], [2, 5]]


def test_a_column_is_chosen_by_name_or_number(read):
    assert read("x.csv:value", "id,value\n1,7\n2,8\n").tolist() == [7, 8]
    assert read("x.csv:1").tolist() == [1, 2]
    with pytest.raises(Error, match="no column 'size', only id, value"):
        read("x.csv:size")


def test_a_vector_takes_the_columns_of_its_components(read):
    assert read("x.csv", "z,mass,y,x\n3,9,2,1\n", "float3*").tolist() == [1, 2, 3, 0]


def test_text_keeps_every_bit(read):
    assert read("x.txt", "9007199254740993.0\n", "long*").tolist() == [2**53 + 1]
    assert np.signbit(read("-0,0")).tolist() == [True, False]


def test_a_dat_file_is_text_or_bytes_by_its_content(read):
    floats = np.float32([1.1, 12.078431, 3.3])
    assert read("x.dat", floats.tobytes()).tolist() == floats.tolist()
    assert read("x.dat", np.int32([50, 55]).tobytes(), "int*").tolist() == [50, 55]
    assert read("x.dat", "chapter 1 begins", "char*").tobytes() == b"chapter 1 begins"
    assert read("x.dat", "1 2 3 4\n").tolist() == [1, 2, 3, 4]
    assert read("raw:x.dat", type="uchar*").tobytes() == b"1 2 3 4\n"
    with pytest.raises(Error, match=r"line 2, column 2: 'x' is not a number \(raw:x.dat passes"):
        read("x.dat", "1 2\n3 x\n")


def test_an_archive_gives_the_array_that_is_meant(read):
    np.savez("one.npz", np.float32([1]))
    np.savez_compressed("two.npz", x=np.float32([2]), y=np.float32([[3, 4], [5, 6]]).T, z=[1.0])
    np.savez("other.npz", a=[1], b=[2])
    assert [read(name).tolist() for name in ("one.npz", "two.npz")] == [[1], [2]]
    assert read("two.npz:y").ravel().tolist() == [3, 5, 4, 6]
    with pytest.raises(Error, match=r"two.npz:z holds float64, not float32; .*astype"):
        read("two.npz:z")
    with pytest.raises(Error, match=r"no array 'x', only a, b; choose one with other.npz:NAME"):
        read("other.npz")
    with pytest.raises(Error, match=r"not a whole .npy or .npz file"):
        read("cut.npz", b"PK\3\4 and no more")


@pytest.mark.parametrize(
    ("dtype", "type", "is_taken"),
    [
        ("u1", "float*", True),
        ("c8", "float*", True),
        ("u2", "half*", True),
        ("f8", "char*", True),
        ("c16", "float*", False),
        ("c8", "int*", False),
        ("f8,f8", "float4*", False),
        ("U2", "void*", True),
        ("U2", "other*", False),
    ],
)
def test_a_npy_file_follows_the_rules_of_the_api(read, dtype, type, is_taken):
    np.save("x.npy", np.frombuffer(bytes(range(64)), dtype))
    if is_taken:
        assert read("x.npy", type=type).tobytes() == bytes(range(64))
    else:
        with pytest.raises(Error, match=r"x.npy .*convert"):
            read("x.npy", type=type)


@pytest.mark.parametrize("name", ["p.npy", "p.csv"])
def test_three_columns_are_padded_and_come_back_as_three(gbetui, tmp_path, name):
    points = np.arange(24, dtype=np.float32).reshape(8, 3)
    np.save(tmp_path / "p.npy", points)
    np.savetxt(tmp_path / "p.csv", points, delimiter=",", header="x,y,z", comments="")
    words = "run", saved(tmp_path, "k.cl", TRIPLES), "--arg", f"in={name}", "--arg", f"out={name}"
    for out in ("o.npz", "o.npy", "o.csv"):
        assert gbetui(*words, "--out", out).status == 0
    for result in (np.load("o.npz")["out"], np.load("o.npy"), np.loadtxt("o.csv", delimiter=",")):
        assert np.array_equal(result, points[:, ::-1])


@pytest.mark.parametrize("name", ["y.npy", "y.npz", "y.csv", "y.tsv", "y.txt", "y.bin"])
def test_what_out_writes_reads_back(gbetui, read, tmp_path, name):
    numbers = np.float32([[0.1, 1e30], [np.inf, 3]])
    np.save(tmp_path / "x.npy", numbers)
    words = "--arg", "a=0", "--arg", "x=zeros:4", "--arg", "y=x.npy", "--global", "4"
    assert gbetui("run", saved(tmp_path, "k.cl", SCALE), *words, "--out", f"y={name}").status == 0
    assert read(name).tobytes() == numbers.tobytes()


@pytest.mark.parametrize(
    ("out", "message"),
    [
        ("o.npy", "holds one buffer; choose it among x, y, as in --out y=o.npy"),
        ("o.xlsx", "and not .xlsx"),
        ("y=k.cl", "would overwrite the input"),
    ],
)
def test_out_refuses_a_format_that_it_cannot_write(gbetui, tmp_path, out, message):
    ended = gbetui("run", saved(tmp_path, "k.cl", SCALE.replace("const", "")), "--out", out)
    assert ended.status == 2 and message in ended.err
    assert [each.name for each in tmp_path.iterdir()] == ["k.cl"]


def test_a_typedef_in_intels_binary_is_asked_for_its_type(gbetui, tmp_path):
    path = saved(tmp_path, "k.zebin", compiled(TYPEDEF, *ZEBIN))
    saved(tmp_path, "x.csv", "3\n4\n")

    def run(a, x):
        return gbetui("run", path, "--json", "--arg", f"a={a}", "--arg", f"x={x}")

    assert "as in float:2 or int:2" in run("2", "float:3,4").json["errors"][0]["message"]
    for x in ("3,4", "range:2:3", "x.csv"):
        assert f"as in float:{x} " in run("float:2", x).json["errors"][0]["message"]
        assert run("float:2", f"float:{x}").buffers["x"].tolist() == [6, 8]
    assert run("2.5", "float:2").buffers["x"].tolist() == [5]
    guessed = gbetui("run", path, "--json").json["launch"]["arguments"]
    assert guessed["a"].startswith("float:") and guessed["x"].startswith("float:")


@pytest.mark.parametrize("use", ["x[0] = n;", "x[n] = 1;", "if (n > 0) x[0] = 1;", "*x = n * n;"])
def test_a_point_does_not_make_a_float_of_what_intels_code_uses_as_an_integer(
    gbetui, tmp_path, use
):
    source = f"""typedef int idx; typedef float real;
    kernel void k(idx n, real kept, global float *x) {{ {use} x[2] = kept; }}"""
    path = saved(tmp_path, "k.zebin", compiled(source, *ZEBIN))
    words = ["run", path, "--json", "--global", "1", "--arg", "kept=2.5", "--arg", "x=zeros:3"]
    assert "argument n (idx): " in gbetui(*words, "--arg", "n=1.0").json["errors"][0]["message"]
    assert gbetui(*words, "--arg", "n=int:1").buffers["x"].sum() == 3.5


def test_a_struct_takes_numbers_in_the_type_that_its_members_share(gbetui, tmp_path):
    source = """typedef struct { float a, b; } pair;
    kernel void k(pair p, global pair *q, global float *o) { *o = p.b * q->b; }"""
    words = "run", "k.cl", "--json", "--global", "1", "--arg", "p=1,2", "--arg", "q=3,4"
    saved(tmp_path, "k.cl", source)
    assert gbetui(*words).buffers["o"][0] == 8
    saved(tmp_path, "k.cl", source.replace("float a,", "int a; float"))
    assert "its members differ in type" in gbetui(*words).json["errors"][0]["message"]


def test_unusual_text_is_never_taken_for_raw_floats(read):
    assert read("x.dat", "1.5f, 2.5f, 3.5f, 4f").ravel().tolist() == [1.5, 2.5, 3.5, 4]
    with pytest.raises(Error, match=r"raw:x\.dat passes its bytes"):
        read("x.dat", "1.5D+00 2.5D+00\n")
