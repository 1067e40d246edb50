#include "tts/code_file.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <charconv>
#include <cstdint>

#include "core/error.h"

namespace myna {
namespace {

constexpr std::string_view kMagic = "\x93NUMPY";
constexpr std::size_t kAlignment = 64;
constexpr auto kAbsent = std::string_view::npos;

struct Layout {
  std::size_t item_bytes = 0;
  bool is_signed = false;
  bool is_big_endian = false;
  bool is_column_major = false;
  std::vector<std::uint64_t> shape;
};

std::uint64_t read_unsigned(std::string_view bytes, bool is_big_endian = false) {
  std::uint64_t value = 0;
  for (std::size_t i = 0; i < bytes.size(); ++i) {
    value = value << 8 | static_cast<std::uint8_t>(bytes[is_big_endian ? i : bytes.size() - 1 - i]);
  }
  return value;
}

void append_little_endian(std::string& bytes, std::uint64_t value, int count) {
  for (int i = 0; i < count; ++i) bytes += static_cast<char>(value >> 8 * i);
}

std::string_view take(std::string_view& bytes, std::size_t count) {
  require(bytes.size() >= count, "the file ends within its header");
  const std::string_view taken = bytes.substr(0, count);
  bytes.remove_prefix(count);
  return taken;
}

// The header is a Python dictionary: {'descr': '<i8', 'fortran_order': False, 'shape': (25, 16), }
std::string_view value_of(std::string_view header, std::string_view key, std::string_view ends) {
  const std::size_t start = header.find_first_not_of(" :'\"(", header.find(':', header.find(key)));
  require(start != kAbsent, "its header has no {}", key);
  return header.substr(start, header.find_first_of(ends, start) - start);
}

Layout parse_header(std::string_view header) {
  require(std::ranges::all_of(header, [](char c) { return c == '\n' || (c >= ' ' && c <= '~'); }),
          "its header is not text");
  const std::string_view type = value_of(header, "descr", "'\"\n");
  const auto among = [](std::string_view letters, char letter) { return letters.find(letter) != kAbsent; };
  require(type.size() == 3 && among("<>|=", type[0]) && among("iu", type[1]) && among("1248", type[2]),
          "expected integers, found the type {}", type.substr(0, 20));
  Layout layout{.item_bytes = static_cast<std::size_t>(type[2] - '0'),
                .is_signed = type[1] == 'i',
                .is_big_endian = type[0] == '>',
                .is_column_major = value_of(header, "fortran_order", ",}").starts_with("True")};
  const std::string_view sizes = value_of(header, "shape", ")");
  for (std::size_t at = sizes.find_first_not_of(", L"); at != kAbsent; at = sizes.find_first_not_of(", L", at)) {
    const auto [end, error] = std::from_chars(&sizes[at], sizes.data() + sizes.size(), layout.shape.emplace_back());
    require(error == std::errc() && layout.shape.size() <= 8, "its header's shape is not a few sizes");
    at = end - sizes.data();
  }
  return layout;
}

}  // namespace

std::string codes_to_npy(std::span<const int> codes, int codebooks) {
  std::string header = fmt::format("{{'descr': '<i4', 'fortran_order': False, 'shape': ({}, {}), }}",
                                   codes.size() / codebooks, codebooks);
  std::string bytes(kMagic);
  append_little_endian(bytes, 1, 2);  // Version 1.0.
  header.append(kAlignment - 1 - (bytes.size() + 2 + header.size()) % kAlignment, ' ') += '\n';
  append_little_endian(bytes, header.size(), 2);
  bytes += header;
  for (const int code : codes) append_little_endian(bytes, code, 4);
  return bytes;
}

std::vector<int> codes_from_npy(std::string_view bytes, int codebooks, int codebook_size) {
  require(bytes.starts_with(kMagic), "expected a .npy file, as numpy.save writes");
  take(bytes, kMagic.size());
  const int version = static_cast<std::uint8_t>(take(bytes, 2).front());
  require(version >= 1 && version <= 3, "expected a .npy file of version 1 to 3, found {}", version);
  const std::size_t header_bytes = read_unsigned(take(bytes, version == 1 ? 2 : 4));
  const Layout layout = parse_header(take(bytes, header_bytes));

  const std::size_t columns = codebooks;
  const std::span shape = std::span(layout.shape).subspan(layout.shape.size() == 3 && layout.shape[0] == 1 ? 1 : 0);
  require(shape.size() == 2 && shape[1] == columns, "expected codes of shape [frames, {}], found [{}]", codebooks,
          fmt::join(layout.shape, ", "));
  const std::size_t frames = shape[0], frame_bytes = columns * layout.item_bytes;
  require(bytes.size() / frame_bytes == frames && bytes.size() % frame_bytes == 0,
          "expected {} frames of {} bytes, found {} bytes", frames, frame_bytes, bytes.size());

  std::vector<int> codes(frames * columns);
  for (std::size_t i = 0; i < codes.size(); ++i) {
    const std::size_t frame = i / columns, book = i % columns;
    const std::size_t item = layout.is_column_major ? book * frames + frame : i;
    const auto bits = read_unsigned(bytes.substr(item * layout.item_bytes, layout.item_bytes), layout.is_big_endian);
    const std::size_t unused = layout.is_signed ? 64 - 8 * layout.item_bytes : 0;
    const std::int64_t code = static_cast<std::int64_t>(bits << unused) >> unused;
    require(code >= 0 && code < codebook_size, "expected codes from 0 to {}, found {} at [{}, {}]", codebook_size - 1,
            code, frame, book);
    codes[i] = static_cast<int>(code);
  }
  return codes;
}

}  // namespace myna
