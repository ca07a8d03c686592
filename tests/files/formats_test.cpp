#include <fmt/format.h>
#include <fmt/ranges.h>
#include <sys/stat.h>

#include <algorithm>
#include <cerrno>
#include <tuple>
#include <utility>
#include <vector>

#include "files/fixture.hpp"

namespace stridepack::support {
namespace {

using namespace std::string_literals;

using Safetensors = TensorFiles;
using Npy = TensorFiles;
using ForeignFiles = TensorFiles;

std::string entry(const std::string& name, const std::string& dtype, const std::string& shape,
                  int begin, int end) {
  return fmt::format(R"("{}":{{"dtype":"{}","shape":{},"data_offsets":[{},{}]}})", name, dtype,
                     shape, begin, end);
}

std::string padded_to_8(std::string json) {
  while (json.size() % 8 != 0) json += ' ';
  return json;
}

TEST_F(Safetensors, EveryDtypeIsWrittenAndRead) {
  using enum Dtype;
  const std::vector<std::tuple<std::string, Dtype, int>> dtypes = {
      {"BOOL", bool_, 8},
      {"F4", float4_e2m1fn, 4},
      {"F6_E2M3", float6_e2m3fn, 6},
      {"F6_E3M2", float6_e3m2fn, 6},
      {"U8", uint8, 8},
      {"I8", int8, 8},
      {"F8_E5M2", float8_e5m2, 8},
      {"F8_E4M3", float8_e4m3fn, 8},
      {"F8_E8M0", float8_e8m0fnu, 8},
      {"F8_E4M3FNUZ", float8_e4m3fnuz, 8},
      {"F8_E5M2FNUZ", float8_e5m2fnuz, 8},
      {"I16", int16, 16},
      {"U16", uint16, 16},
      {"F16", float16, 16},
      {"BF16", bfloat16, 16},
      {"I32", int32, 32},
      {"U32", uint32, 32},
      {"F32", float32, 32},
      {"C64", complex64, 64},
      {"F64", float64, 64},
      {"I64", int64, 64},
      {"U64", uint64, 64}};
  for (const auto& [code, dtype, bytes] : dtypes) {
    SCOPED_TRACE(code);
    const std::string data = noise(random, bytes);
    const std::string expected =
        safetensors_file(padded_to_8("{" + entry("t", code, "[2,4]", 0, bytes) + "}"), data);
    save(path("saved"), {{"t", View(data, Layout(dtype, {2, 4}))}});
    EXPECT_EQ(read("saved"), expected);
    const StoredTensor tensor = open(expected)["t"];
    EXPECT_EQ(tensor.dtype(), dtype);
    EXPECT_EQ(tensor.shape(), (Shape{2, 4}));
    EXPECT_EQ(bytes_in(tensor.read()), data);
  }
}

TEST_F(Safetensors, TheBytesDoNotDependOnTheOrderGiven) {
  const std::string data = "abcdefgh";
  const View square(data, Layout(Dtype::int16, {2, 2}));
  std::vector<NamedTensor> tensors = {{"tied", square},
                                      {"q\"\n\u00E4", square.transpose()},
                                      {"", View(data, Layout(Dtype::uint8, {}))},
                                      {"none", View(data, Layout(Dtype::int64, {3, 0}))},
                                      {"z", View(data, Layout(Dtype::tfloat32, {2}))}};
  const std::string json =
      R"({"__metadata__":{"a":"\u0000","b":"\\"},)" + entry("none", "I64", "[3,0]", 0, 0) + "," +
      entry("z", "F32", "[2]", 0, 8) + "," + entry("q\\\"\\n\u00E4", "I16", "[2,2]", 8, 16) + "," +
      entry("tied", "I16", "[2,2]", 16, 24) + "," + entry("", "U8", "[]", 24, 25) + "}";
  const Metadata metadata = {{"b", "\\"}, {"a", "\0"s}};
  for (int i = 0; i < 5; ++i) {
    random.shuffle(tensors);
    save(path("saved"), tensors, metadata);
    EXPECT_EQ(read("saved"), safetensors_file(padded_to_8(json), "abcdefghabefcdghabcdefgha"));
  }
  const TensorFile file(path("saved"));
  EXPECT_EQ(file.format(), FileFormat::safetensors);
  EXPECT_EQ(file.names(), (std::vector<std::string>{"", "none", "q\"\n\u00E4", "tied", "z"}));
  EXPECT_EQ(file.metadata(), metadata);
  EXPECT_EQ(file["none"].read().shape(), (Shape{3, 0}));
  EXPECT_TRUE(file.contains("z") && !file.contains("y"));
  EXPECT_REFUSED(file["y"], invalid_argument, "no tensor \"y\"");
  EXPECT_REFUSED(file.tensor(), invalid_argument, "5 tensors");
}

TEST_F(Safetensors, WhatTheFormatCannotHoldIsRefused) {
  const std::string data(16, 0);
  const View view(data, Layout(Dtype::uint8, {2}));
  const auto as = [&](Dtype dtype) { save(path("f"), {{"w", View(data, Layout(dtype, {1}))}}); };
  EXPECT_REFUSED(as(Dtype::int4), invalid_argument, "\"w\": safetensors has no int4");
  EXPECT_REFUSED(as(Dtype::complex128), invalid_argument, "has no complex128");
  EXPECT_REFUSED(as(Dtype::float4_e2m1fn), invalid_argument, "whole bytes");
  EXPECT_REFUSED(save(path("f"), {{"w", view, Dtype::float8_e8m0fnu}}), value, "\"w\"");
  EXPECT_REFUSED(save(path("f"), {{"a", view}, {"b", view}, {"a", view, Dtype::int32}}),
                 invalid_argument, "\"a\" is given twice");
  EXPECT_REFUSED(save(path("f"), {{"__metadata__", view}}), invalid_argument, "reserves");
  for (const std::string bad : {"\xFF", "a\xC3", "\xED\xA0\x80", "\xC0\x80"}) {
    EXPECT_REFUSED(save(path("f"), {{bad, view}}), invalid_argument, "UTF-8");
    EXPECT_REFUSED(save(path("f"), {{"a", view}}, {{bad, ""}}), invalid_argument, "UTF-8");
    EXPECT_REFUSED(save(path("f"), {{"a", view}}, {{"", bad}}), invalid_argument, "UTF-8");
  }
  const View remote(data, view.layout(), {Device::Kind::cuda});
  EXPECT_REFUSED(save(path("f"), {{"a", remote}}), invalid_argument, "cuda");
  EXPECT_TRUE(files().empty());
}

TEST_F(Safetensors, OtherWritersHeadersAreRead) {
  const TensorFile file = open(safetensors_file(R"( {
      "b": {"data_offsets": [0, 1], "x": {"shape": [[-1.5, null]], "y": {}}, "shape": [], "dtype": "U8"},
      "__metadata__": null,
      "\u0061": {"x": [{"dtype": 1}], "dtype": "I16", "shape": [1], "data_offsets": [1, 3], "y": "z"},
      "c": {"dtype": "F32", "shape": [0, 4000000000000000000], "data_offsets": [1, 1]}}
      )",
                                                "xyz"));
  EXPECT_EQ(file.names(), (std::vector<std::string>{"a", "b", "c"}));
  EXPECT_EQ(bytes_in(file["a"].read()), "yz");
  EXPECT_EQ(file["c"].elements(), 0);
  EXPECT_TRUE(open(safetensors_file("{}")).names().empty());
  // These lengths start with the bytes of a pickle, of JSON and of HTML.
  for (const int length : {0x280, int{'{'}, int{'<'}}) {
    EXPECT_TRUE(open(safetensors_file("{}" + std::string(length - 2, ' '))).names().empty());
  }
}

TEST_F(Safetensors, InconsistentHeadersNameTheCause) {
  const std::string a = entry("a", "U8", "[2]", 0, 2);
  const std::vector<std::pair<std::string, std::string>> cases = {
      {a + "," + entry("\\u0061", "U8", "[2]", 2, 4), "\"a\" is listed twice"},
      {a + "," + entry("b", "U8", "[3]", 1, 4), R"("b" overlaps tensor "a")"},
      {a + "," + entry("b", "U8", "[1]", 3, 4), "a hole of 1"},
      {a, "2 trailing bytes"},
      {entry("a", "U8", "[5]", 0, 5), "truncated"},
      {entry("a", "I16", "[4]", 0, 4), "int16 of shape [4] takes 8"},
      {entry("a", "F4", "[7]", 0, 4), "inside a byte"},
      {entry("a", "U8", "[0]", 4, 0), "no range"},
      {entry("a", "F9", "[4]", 0, 4), "unknown dtype \"F9\""},
      {entry("a", "U8", "[4294967296,4294967296]", 0, 4), "2^63"},
      {entry("a", "U8", "[-4]", 0, 4), "integers"},
      {entry("a", "U8", "[4.0]", 0, 4), "integers"},
      {entry("a", "U8", "[[4]]", 0, 4), "integers"},
      {entry("a", "U8", "[9223372036854775808]", 0, 4), "integers"},
      {entry("a", "U8", "4", 0, 4), "integers"},
      {entry("a", "U8", "[4],\"shape\":[4]", 0, 4), "shape twice"},
      {entry("a", "U8", R"([4],"dtype":"I8")", 0, 4), "dtype twice"},
      {entry("a", "U8", "[1e999]", 0, 4), "number overflow"},
      {entry("\xFF", "U8", "[4]", 0, 4), "UTF-8"},
      {R"("a":{"shape":[4],"data_offsets":[0,4]})", "no dtype"},
      {R"("a":{"dtype":"U8","data_offsets":[0,4]})", "no shape"},
      {R"("a":{"dtype":"U8","shape":[4]})", "no data_offsets"},
      {R"("a":{"dtype":{}})", "not a string"},
      {R"("a":[])", "not a JSON object"},
      {R"("__metadata__":"")", "not a JSON object"},
      {R"("__metadata__":{"k":1})", "\"k\" is not a string"},
      {entry("a", "U8", "[4]", 0, 4) + "," + entry("a", "I8", "[4]", 0, 4), "different entries"},
      {R"("__metadata__":{},"__metadata__":null)", "twice"},
      {",", "not valid JSON at byte 9"},
      {"}\0{"s, "zero byte"}};
  for (const auto& [members, cause] : cases) {
    SCOPED_TRACE(members);
    EXPECT_REFUSED(open(safetensors_file("{" + members + "}", "1234")), format, cause);
  }
  EXPECT_REFUSED(open(safetensors_file("[]")), format, "not a JSON object");
}

TEST_F(Safetensors, HeadersPastTheLimitsAreRefused) {
  EXPECT_REFUSED(open(little_endian(100'000'001, 8) + "{}"), limit, "100000000");
  EXPECT_REFUSED(open(little_endian(1ULL << 63, 8) + "{}"), limit, "9223372036854775808 bytes");
  EXPECT_REFUSED(open(safetensors_file(R"({"a":{"x":)" + std::string(1'000'000, '['))), limit,
                 "nests");
  EXPECT_REFUSED(open(safetensors_file(R"({"a":{"shape":[)" + repeated("1,", 99))), limit, "64");
  EXPECT_REFUSED(open(safetensors_file("{" + std::string(1'000'001, '\n') + "?")), limit, "breaks");
}

TEST_F(Safetensors, ManyTensors) {
  const std::string data = noise(random, 5000);
  const View all(data, Layout(Dtype::uint8, {5000}));
  std::vector<NamedTensor> tensors;
  tensors.reserve(data.size());
  for (int i = 0; i < 5000; ++i) tensors.push_back({std::to_string(i), all.select(0, i)});
  save(path("many"), tensors);
  const TensorFile file(path("many"));
  std::string loaded;
  for (const NamedTensor& tensor : tensors) loaded += bytes_in(file[tensor.name].read());
  EXPECT_EQ(loaded, data);
}

TEST_F(Npy, EveryDtypeIsWrittenAndRead) {
  using enum Dtype;
  std::vector<std::pair<std::string, Dtype>> dtypes = {
      {"|b1", bool_},   {"|i1", int8},    {"<i2", int16},     {"<i4", int32},      {"<i8", int64},
      {"|u1", uint8},   {"<u2", uint16},  {"<u4", uint32},    {"<u8", uint64},     {"<f2", float16},
      {"<f4", float32}, {"<f8", float64}, {"<c8", complex64}, {"<c16", complex128}};
  for (const Dtype dtype : {bfloat16, complex32, float8_e4m3fn, float8_e5m2, float8_e4m3fnuz,
                            float8_e5m2fnuz, float8_e8m0fnu}) {
    dtypes.emplace_back(name(dtype), dtype);
  }
  for (const auto& [code, dtype] : dtypes) {
    SCOPED_TRACE(code);
    const std::string data = noise(random, bits(dtype));
    std::string dict = npy_dict("'" + code + "'", "(8,)");
    dict.resize(117, ' ');
    const std::string expected = npy_file(dict + "\n", data);
    save(path("saved"), View(data, Layout(dtype, {8})));
    EXPECT_EQ(read("saved"), expected);
    const TensorFile file = open(expected);
    EXPECT_TRUE(file.format() == FileFormat::npy && !file.holds_records());
    EXPECT_EQ(file["array"].dtype(), dtype);
    EXPECT_EQ(bytes_in(file.tensor().read()), data);
  }
}

TEST_F(Npy, ElementsUnderAByteTakeOneEach) {
  const std::string packed = "\x8F\x07";
  save(path("saved"), View(packed, Layout(Dtype::int4, {3})));
  const TensorFile file(path("saved"));
  EXPECT_EQ(file.descr(), "'int4'");
  EXPECT_EQ(read("saved").substr(128), "\x0F\x08\x07");
  EXPECT_EQ(bytes_in(file.tensor().read()), packed);
  EXPECT_EQ(bytes_in(file.tensor().read(Dtype::int8)), "\xFF\xF8\x07");

  Format padded(Dtype::int4);
  padded.padded = true;
  const std::string sign_extended = "\xFF\xF8\x07";
  save(path("saved"), View(sign_extended, Layout(padded, {3})));
  EXPECT_EQ(read("saved").substr(128), "\x0F\x08\x07");

  const View mask(packed, Layout(Dtype::bit, {5}));
  EXPECT_REFUSED(save(path("saved"), mask), invalid_argument, ".npy has no bit");
  save(path("saved"), mask, Dtype::bool_);
  EXPECT_EQ(read("saved").substr(128), "\1\1\1\1\0"s);
}

TEST_F(Npy, HeadersAsOtherWritersSpellThem) {
  for (const std::string dict :
       {"{'descr':'<i2','fortran_order':False,'shape':(1,2)}",
        R"({"shape": (1L, 2L,), u"fortran_order": False, "descr": u'\x3c\151\u0032',}   )",
        " {\n\t'fortran_order' : (False) , 'descr' : 'int16', 'shape' : [1, 2]\r\n}\n",
        "{'descr': '=h', 'fortran_order': False, 'shape': (1, 2)}"}) {
    for (const char version : {'\1', '\2', '\3'}) {
      const StoredTensor tensor = open(npy_file(dict, "abcd", version)).tensor();
      EXPECT_EQ(tensor.dtype(), Dtype::int16) << dict;
      EXPECT_EQ(tensor.shape(), (Shape{1, 2}));
      EXPECT_EQ(bytes_in(tensor.read()), "abcd");
    }
  }
  const std::string scalar = npy_file(npy_dict("'<f1'", "()"), "a");
  const TensorFile appended = open(scalar + scalar);
  EXPECT_EQ(appended.descr(), "'float8_e5m2'");
  EXPECT_EQ(appended.tensor().rank(), 0);
}

TEST_F(Npy, EmptyArraysMayHaveAnyOtherLengths) {
  const Shape shape = {0, std::int64_t{1} << 60};
  save(path("saved"), View::allocate(Dtype::int8, shape));
  EXPECT_EQ(TensorFile(path("saved")).tensor().read().shape(), shape);
  const std::string descr = "[('a', '<f8', (0, 1152921504606846976))]";
  EXPECT_EQ(open(npy_file(npy_dict(descr, "()"))).fields()[0].tensor.read().shape(), shape);
}

TEST_F(Npy, BigEndianAndFortranOrder) {
  const TensorFile file = open(npy_file(npy_dict("'>u2'", "(2, 3)", true), "aAbBcCdDeEfF"));
  EXPECT_TRUE(file.fortran_order());
  EXPECT_EQ(bytes_in(file.tensor().read()), "AaCcEeBbDdFf");
  EXPECT_EQ(bytes_in(open(npy_file(npy_dict("'>c8'", "()"), "abcdefgh")).tensor().read()),
            "dcbahgfe");
}

TEST_F(Npy, TypesWithoutADtypeAreBytes) {
  const std::vector<std::pair<std::string, int>> types = {
      {"'|S5'", 5},   {"'>U3'", 12}, {"'<M8[25ms]'", 8}, {"'<m8'", 8}, {"'<f16'", 16},
      {"'<c32'", 32}, {"'|V0'", 0},  {"'int2'", 1},      {"[]", 0}};
  for (const auto& [descr, bytes] : types) {
    SCOPED_TRACE(descr);
    const std::string data = noise(random, 2 * bytes);
    const TensorFile file = open(npy_file(npy_dict(descr, "(2,)"), data));
    EXPECT_TRUE(file.holds_records() && file.fields().empty());
    EXPECT_EQ(file.descr(), descr);
    EXPECT_EQ(file.tensor().shape(), (Shape{2, bytes}));
    EXPECT_EQ(bytes_in(file.tensor().read()), data);
  }
  // NumPy's own way to write bfloat16.
  const StoredTensor anonymous =
      open(npy_file(npy_dict("'<V2'", "(2, 2)", true), "\x80\x3F\0\x40\x40\x40\x80\x40"s)).tensor();
  std::vector<float> values(4);
  anonymous.reinterpret(Dtype::bfloat16).select(-1, 0).read_into(View::of(values, {2, 2}));
  EXPECT_EQ(values, (std::vector<float>{1, 3, 2, 4}));
}

TEST_F(Npy, FieldsAreTensors) {
  const std::string descr =
      "[(('Title', 'a'), '>u2'), ('', '|V3'), ('s', '|S1'), "
      "('n', [('x', '|u1', (2,)), ('', '|V1'), ('y', 'bfloat16')], (2,)), ('', '|V1')]";
  const std::string data = "aA...sbc.dDef.gG.hH...tij.kKlm.nN.";
  const TensorFile file = open(npy_file(npy_dict(descr, "(2,)"), data));
  EXPECT_EQ(file.descr(), descr);
  std::string summary;
  for (const auto& [names, tensor] : file.fields()) {
    summary += fmt::format("{} {} {} {};", fmt::join(names, "/"), name(tensor.dtype()),
                           fmt::join(tensor.shape(), "x"), bytes_in(tensor.read()));
  }
  EXPECT_EQ(summary, "a uint16 2 AaHh;n/x uint8 2x2x2 bcefijlm;n/y bfloat16 2x2 dDgGkKnN;");

  const View records(data, Layout(Dtype::uint8, {2, 17}));
  save_records(path("saved"), records.slice(0, {.step = -1}), descr);
  EXPECT_EQ(TensorFile(path("saved")).descr(), descr);
  std::string reversed = data.substr(17) + data.substr(0, 17);
  std::ranges::replace(reversed, '.', '\0');
  EXPECT_EQ(read("saved").substr(256), reversed);
}

TEST_F(Npy, NamesOfFieldsStayText) {
  const auto named = [&](const std::string& literal, char version) {
    return open(npy_file(npy_dict("[(" + literal + ", '|u1')]", "()"), "x", version));
  };
  EXPECT_EQ(named("'\xE4'", 2).fields()[0].path[0], "\u00E4");
  EXPECT_EQ(named("'\u00E4\u20AC\U0001F600'", 3).fields()[0].path[0], "\u00E4\u20AC\U0001F600");
  EXPECT_EQ(named(R"("'\"\\\n\q\U0001F600\udc80")", 1).descr(),
            R"([('\'"\\\x0a\\q\U0001f600\udc80', '|u1')])");
  EXPECT_REFUSED(named("'\xE4'", 3), format, "UTF-8");

  const std::string data = "x";
  const View record(data, Layout(Dtype::uint8, {1}));
  const std::string long_name(70'000, 'n');
  save_records(path("f"), record, "[(\"'}\u20AC" + long_name + "\", '|u1')]");
  EXPECT_EQ(read("f")[6], 2);
  EXPECT_EQ(read("f").size() % 64, 1);
  EXPECT_EQ(TensorFile(path("f")).fields()[0].path[0], "'}\u20AC" + long_name);
  EXPECT_REFUSED(save_records(path("f"), record, "'|u1', 'shape': (9,)"), invalid_argument,
                 "descr");
  EXPECT_REFUSED(save_records(path("f"), record, "'|O'"), invalid_argument, "objects");
  EXPECT_REFUSED(save_records(path("f"), record, "'<u2'"), invalid_argument, "2 bytes");
}

TEST_F(Npy, TitlesMayBeNumbersOrBytes) {
  const auto titled = [](const std::string& title) { return "[((" + title + ", 'a'), '|u1')]"; };
  const auto descr = [&](const std::string& title) {
    return open(npy_file(npy_dict(titled(title), "()"), "x")).descr();
  };
  for (const char* title : {"7", "1.5", "-0.0", "1e+20", "5e-324", "b'a'", R"(b'\x00\xff')"}) {
    EXPECT_EQ(descr(title), titled(title));
  }
  EXPECT_EQ(descr(R"(b"'\n\u0041")"), titled(R"(b'\'\x0a\\u0041')"));
  for (const char* title : {"inf", "nan(e)", "1e999", "1.5.", R"(b'\777')"}) {
    EXPECT_REFUSED(descr(title), format, "expected");
  }
}

TEST_F(Npy, BytesAfterTheDataAreIgnoredUnlessLineEndsExplainThem) {
  std::string contents = npy_file(npy_dict("'|u1'", "(2,)") + '\n', "123");
  EXPECT_EQ(bytes_in(open(contents).tensor().read()), "12");
  contents.insert(contents.find('\n'), "\r");
  EXPECT_REFUSED(open(contents), format, "CRLF");
}

TEST_F(Npy, BadHeadersNameTheCause) {
  const std::vector<std::pair<std::string, std::string>> cases = {
      {npy_dict("'|O'", "(1,)"), "Python objects"},
      {npy_dict("('|u1', (2,))", "(1,)"), "is a subarray"},
      {npy_dict("[('a', [('b', '|O')])]", "(1,)"), "Python objects"},
      {npy_dict("'<i3'", "(1,)"), "\"<i3\" is unknown"},
      {npy_dict("'<M8[x]'", "(1,)"), "is unknown"},
      {npy_dict("'|S4000000000'", "(0,)"), "larger than NumPy allows"},
      {npy_dict("[('a', '|u1'), ('a', '|u1')]", "(1,)"), "listed twice"},
      {npy_dict("[('a',)]", "(1,)"), "not a field"},
      {npy_dict("7", "(1,)"), "not an element type"},
      {npy_dict("'|u1'", "(2)"), "not a shape"},
      {npy_dict("'|u1'", "(-2,)"), "not a shape"},
      {npy_dict("'|u1'", "(2.0,)"), "not a shape"},
      {npy_dict("b'|u1'", "(2,)"), "not an element type"},
      {npy_dict("[(b'a', '|u1')]", "(2,)"), "not the name of a field"},
      {"{b'descr': '|u1', 'fortran_order': False, 'shape': (2,)}", "is unknown"},
      {npy_dict("'|u1'", "(02,)"), "leading zero"},
      {npy_dict("'|u1'", "(99999999999999999999,)"), "64 bits"},
      {npy_dict("'|u1'", "(4294967296, 4294967296)"), "no file has"},
      {npy_dict("'|u1'", "(1000000000000,)"), "truncated"},
      {npy_dict("'|u1'", "(2,), 'shape': (1,)"), "'shape' twice"},
      {npy_dict("'|u1'", "(2,), 'x': 1"), "is unknown"},
      {npy_dict("'|u1'", "(2,)") + "x", "the end"},
      {"{'descr': '|u1', 'fortran_order': 0, 'shape': (2,)}", "True nor False"},
      {"{'descr': '|u1', 'shape': (2,)}", "no 'fortran_order'"},
      {"{'descr': open('x')}", "expected a value"},
      {"{'descr", "closing quote"},
      {"[]", "not a dict"}};
  for (const auto& [dict, cause] : cases) {
    SCOPED_TRACE(dict);
    EXPECT_REFUSED(open(npy_file(dict, "12")), format, cause);
  }
  EXPECT_REFUSED(open(npy_file("{}", "", 4)), format, "version 4.0");
  EXPECT_REFUSED(open(npy_file(repeated("[", 128) + repeated("]", 128))), format, "not a dict");
  EXPECT_REFUSED(open(npy_file(repeated("[", 129) + repeated("]", 129))), limit, "nests");
  EXPECT_REFUSED(open("\x93NUMPY\2"s + '\0' + little_endian(5 << 20, 4)), limit, "the limit");
  EXPECT_REFUSED(open(npy_file(npy_dict("'|u1'", "(" + repeated("1,", 65) + ")"))), limit,
                 "65 axes");
}

TEST_F(ForeignFiles, AreNamed) {
  const std::vector<std::pair<std::string, std::string>> cases = {
      {"", "given': it is empty"},
      {"version https://git-lfs.github.com/spec/v1\noid sha256:53aa\n", "git lfs pull"},
      {"\uFEFF\r\n<!DOCTYPE html><title>401</title>", "HTML"},
      {R"({"error": "Repository not found"})", "JSON"},
      {"Entry not found", "\"Entry not found\""},
      {"PK\3\4\0\0\x08\x08\0\0"s, "zip"},
      {"\x80\x02\x8A\x0Al\xFC\x9C\x46\xF9 j", "pickle"},
      {"GGUF\3\0\0\0 \1\0\0"s, "GGUF"},
      {"\x1F\x8B\x08\0\0\0\0\0\0\3"s, "gzip"},
      {std::string(4096, 0), "zeros"},
      {std::string(4096, 1), "not safetensors, .npy or .npz"}};
  for (const auto& [contents, cause] : cases) EXPECT_REFUSED(open(contents), format, cause);
  ASSERT_EQ(mkfifo(path("pipe").c_str(), 0600), 0);
  EXPECT_REFUSED(TensorFile(path("pipe")), format, "pipe");
  EXPECT_REFUSED(TensorFile(path("")), io, "a folder with no .safetensors file");
  EXPECT_REFUSED(TensorFile(path("given\0x"s)), invalid_argument, "zero byte");
  try {
    std::ignore = TensorFile(path("missing"));
    ADD_FAILURE();
  } catch (const IoError& error) {
    EXPECT_EQ(error.error_number(), ENOENT);
    EXPECT_EQ(error.path(), path("missing"));
  }
}

TEST_F(ForeignFiles, DamageIsAnErrorOfTheLibrary) {
  for (const std::string& whole :
       {safetensors_file(R"({"__metadata__":{"k":"v"},)" + entry("a", "I16", "[1,2]", 0, 4) + "}",
                         "1234"),
        npy_file(npy_dict("[(('t', 'a'), '<u2', (2,)), ('\\x41', '|S1')]", "(1,)"), "12345", 3)}) {
    for (std::size_t size = 1; size < whole.size(); ++size) {
      EXPECT_REFUSED(open(whole.substr(0, size)), format, "truncated");
    }
    for (int i = 0; i < 500; ++i) {
      std::string damaged = whole;
      const auto place = [&] { return random.between(0, std::ssize(whole) - 1); };
      damaged[place()] = random.one_in(2) ? whole[place()] : noise(random, 1)[0];
      const Refusal thrown = refusal([&] {
        const TensorFile file = open(damaged);
        for (const std::string& name : file.names()) std::ignore = file[name].read();
        for (const StoredField& field : file.fields()) std::ignore = field.tensor.read();
      });
      EXPECT_TRUE(!thrown.code || thrown.is(ErrorCode::format) || thrown.is(ErrorCode::limit))
          << thrown.message;
    }
  }
}

}  // namespace
}  // namespace stridepack::support
