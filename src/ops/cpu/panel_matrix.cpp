#include "ops/cpu/panel_matrix.h"

#include <algorithm>
#include <array>
#include <cstring>

#include "blocks/encode.h"

namespace myna::cpu {
namespace {

constexpr ElementType kFourBits = ElementType::q4_0;

// Scaling a group's integer sums costs as much as 12 inputs do, so long groups are faster. Shorter ones avoid padding.
int rounding_group(int inputs) {
  for (const int group : {128, 64}) {
    if (inputs % group == 0) return group;
  }
  return 32;
}

PanelLayout byte_layout(const ByteKernels& kernels, PanelKind kind, ElementType type, const BlockForm& form,
                        int inputs) {
  return {kind,
          type,
          form,
          kernels.panel_width,
          round_up(inputs, form.group),
          {form, kernels.sums_in_halves},
          kernels.lane_inputs};
}

PanelLayout choose_layout(const Processor& processor, ElementType stored, Precision precision, int inputs) {
  const int width = processor.products.panel_width;
  if (precision == Precision::int16) return {.kind = PanelKind::shorts, .width = width, .depth = round_up(inputs, 2)};
  if (is_quantized(stored) && precision != Precision::f32)
    return byte_layout(processor.bytes, PanelKind::compact, stored, packed_form(stored), inputs);
  if (precision == Precision::int4 && inputs % traits(kFourBits).block_length == 0)
    return byte_layout(processor.bytes, PanelKind::compact, kFourBits, packed_form(kFourBits), inputs);
  if (precision == Precision::int8 || precision == Precision::int4) {
    const int group = rounding_group(inputs);
    const BlockForm form{.length = group, .group = group, .bits = 8, .zero = kByteZero};
    return byte_layout(processor.bytes, PanelKind::wide, ElementType::f32, form, inputs);
  }
  if (precision == Precision::bf16 && processor.products.has_bf16)
    return {.kind = PanelKind::pairs, .type = ElementType::bf16, .width = width, .depth = round_up(inputs, 2)};
  const ElementType type = precision == Precision::f16    ? ElementType::f16
                           : precision == Precision::bf16 ? ElementType::bf16
                                                          : ElementType::f32;
  return {.kind = PanelKind::floats, .type = type, .width = width, .depth = inputs};
}

// Weights are rounded as a row would be, but in one run for each group and to the whole range of a byte.
ByteRounding weight_rounding(const PanelLayout& layout) { return {layout.form, /*sums_in_halves=*/false}; }

template <class T>
T read(const void* from) {
  T value;
  std::memcpy(&value, from, sizeof value);
  return value;
}

// Stored tensors of one type, as one list of rows.
struct StackedRows {
  const std::byte* row(std::int64_t index) const {
    const StoredTensor* part = parts.data();
    for (; index >= part->rows(); ++part) index -= part->rows();
    return part->row(index);
  }

  std::span<const StoredTensor> parts;
  int taps = 1;
};

// Writes a row of floats as the layout's panels are made from it.
void convert_row(Processor& processor, const PanelLayout& layout, const float* values, std::byte* row) {
  switch (layout.kind) {
    case PanelKind::floats:
    case PanelKind::pairs: return processor.rows.from_floats(layout.type, values, layout.depth, row);
    case PanelKind::shorts: return processor.rows.round_to_shorts(values, layout.depth, row);
    case PanelKind::wide: return processor.rows.quantize(values, layout.depth, weight_rounding(layout), row);
    case PanelKind::compact:
      return encode_values(layout.type, {values, values + layout.depth}, row, {.search = ScaleSearch::plain});
  }
}

// `row(output)` is where an output's blocks lie.
template <class Row>
void pack_blocks(const Processor& processor, const PanelLayout& layout, int outputs, const Row& row, std::byte* panel) {
  std::array<const std::byte*, PackingKernels::kMaxWidth> rows{};
  for (int output = 0; output < outputs; ++output) rows.at(output) = row(output);
  processor.packing.pack_blocks(layout, std::span(rows).first(outputs), panel);
}

// Outputs past the matrix's last stay zero.
void write_panel(const Processor& processor, const PanelLayout& layout, const PreparedRows& rows, std::byte* panel) {
  // Appends `words` words of each row, from its byte `first`.
  const auto append = [&](std::size_t first, int words, std::uint32_t flip = 0, int lane_words = 1) {
    processor.packing.interleave_words({rows.data + first, rows.stride, rows.count}, words,
                                       {layout.width, lane_words, flip}, panel);
    panel += words * sizeof flip * layout.width;
  };
  if (layout.kind == PanelKind::compact) {
    pack_blocks(processor, layout, rows.count, [&](int output) { return rows.row(output); }, panel);
  } else if (layout.kind == PanelKind::wide) {
    const ByteRounding rounding = weight_rounding(layout);
    for (int first = 0; first < layout.depth; first += rounding.group) {
      append(rounding.bytes(first) + offsetof(RowGroup, scale), 1);
      const std::size_t codes = rounding.bytes(first) + sizeof(RowGroup) + sizeof(std::int32_t);
      append(codes, rounding.group / kQuad, kByteZero * 0x01010101U, layout.lane_inputs / kQuad);
    }
  } else if (layout.kind == PanelKind::shorts) {
    append(short_codes_bytes(layout.depth), sizeof(ShortTail) / sizeof(std::uint32_t));
    append(0, layout.depth / 2);
  } else if (layout.kind == PanelKind::pairs) {
    append(0, layout.depth / 2);
  } else if (layout.type == ElementType::f32) {
    append(0, layout.depth);
  } else {
    constexpr std::size_t kHalf = sizeof(std::uint16_t);
    for (int input = 0; input < layout.depth; ++input, panel += layout.width * kHalf) {
      for (int output = 0; output < rows.count; ++output)
        std::memcpy(panel + output * kHalf, rows.row(output) + input * kHalf, kHalf);
    }
  }
}

void pack_panel(Processor& processor, StackedRows source, const Panels& panels, int index, int thread) {
  const PanelLayout& layout = panels.layout;
  const int first = index * layout.width;
  const int outputs = std::min(layout.width, panels.outputs - first);
  const ElementType stored = source.parts.front().type;
  if (layout.kind == PanelKind::compact && is_quantized(stored) && source.taps == 1) {
    return pack_blocks(
        processor, layout, outputs, [&](int output) { return source.row(first + output); }, panels.panel(index));
  }

  const auto inputs = static_cast<int>(source.parts.front().columns());
  auto* values = processor.floats.at<float>(thread);
  const PreparedRows rows{processor.prepared.at(thread), prepared_row_bytes(layout, layout.depth), outputs};
  for (int output = 0; output < outputs; ++output) {
    decode_row(processor, stored, source.row(first + output), inputs, source.taps, values);
    std::fill(values + inputs, values + layout.depth, 0.0F);
    convert_row(processor, layout, values, processor.prepared.at(thread) + output * rows.stride);
  }
  write_panel(processor, layout, rows, panels.panel(index));
}

// Releases the source as it goes, so that a large tensor is never resident twice.
void pack_panels(Processor& processor, StackedRows rows, const Panels& panels, const MatrixSource& source) {
  constexpr int kPanelsBetweenReleases = 256;
  const PanelLayout& layout = panels.layout;
  processor.floats.reserve(processor.threads.size(), 2 * sizeof(float) * layout.depth);
  processor.prepared.reserve(processor.threads.size(), layout.width * prepared_row_bytes(layout, layout.depth));
  for (int first = 0; first < panels.count(); first += kPanelsBetweenReleases) {
    const int count = std::min(kPanelsBetweenReleases, panels.count() - first);
    processor.threads.for_each(count,
                               [&](int i, int thread) { pack_panel(processor, rows, panels, first + i, thread); });
    std::int64_t packed = static_cast<std::int64_t>(first + count) * layout.width;
    for (const StoredTensor& part : rows.parts) {
      if (source.release && packed > 0) source.release({part.row(0), part.row(std::min(packed, part.rows()))});
      packed -= part.rows();
    }
  }
}

void read_wide_row(const PanelLayout& layout, const std::byte* panel, int output, int inputs, float* values) {
  const BlockForm& form = layout.form;
  const std::size_t line = layout.width * sizeof(float);  // A scale, a min or a quad of every output.
  const std::size_t group_bytes = layout.bytes(form.group);
  const int lane_step = layout.code_offset(0, layout.lane_inputs);
  for (int first = 0; first < inputs; first += form.group, panel += group_bytes) {
    const auto scale = read<float>(panel + output * sizeof(float));
    const float min = form.has_min ? read<float>(panel + line + output * sizeof(float)) : 0;
    const std::byte* lane = panel + (form.has_min ? 2 : 1) * line + output * layout.lane_inputs;
    std::array<std::uint8_t, Block::kMaxLength> codes;
    for (int i = 0; i < form.group; i += layout.lane_inputs, lane += lane_step) {
      for (int quad = 0; quad < layout.lane_inputs; quad += kQuad) std::memcpy(&codes[i + quad], lane + quad, kQuad);
    }
    std::transform(codes.begin(), codes.begin() + std::min(form.group, inputs - first), values + first,
                   [&](std::uint8_t code) {
                     return scale * static_cast<float>(static_cast<std::int8_t>(code - form.zero)) + min;
                   });
  }
}

void read_row(Processor& processor, const Panels& panels, int index, int inputs, int thread, float* values) {
  const PanelLayout& layout = panels.layout;
  const std::byte* panel = panels.panel(index / layout.width);
  const int output = index % layout.width;
  std::byte* scratch = processor.prepared.at(thread);
  if (layout.kind == PanelKind::floats || layout.kind == PanelKind::pairs) {
    const int together = layout.kind == PanelKind::pairs ? 2 : 1;
    const std::size_t size = layout.bytes(together) / layout.width;
    for (int i = 0; i < layout.depth / together; ++i)
      std::memcpy(scratch + i * size, panel + (i * layout.width + output) * size, size);
    processor.rows.to_floats(layout.type, scratch, inputs, values);
  } else if (layout.kind == PanelKind::shorts) {
    const auto scale = read<float>(panel + output * sizeof(float));
    const std::byte* pairs = panel + layout.bytes(0) + output * kQuad;
    const std::size_t line = layout.width * kQuad;
    for (int i = 0; i < layout.depth / 2; ++i) std::memcpy(scratch + i * kQuad, pairs + i * line, kQuad);
    for (int i = 0; i < inputs; ++i)
      values[i] = scale * static_cast<float>(read<std::int16_t>(scratch + i * sizeof(std::int16_t)));
  } else if (layout.kind == PanelKind::compact) {
    processor.bytes.widen_panel(layout, panel, inputs, scratch);
    read_wide_row(layout.widened(), scratch, output, inputs, values);
  } else {
    read_wide_row(layout, panel, output, inputs, values);
  }
}

}  // namespace

Memory WeightMemory::allocate(const ThreadPool& threads, std::size_t bytes) {
  constexpr std::size_t kBlockBytes = std::size_t{64} << 20;
  bytes = round_up(bytes, kCacheLine);
  // The threads that pack a large matrix each meet pages of their own anyway.
  if (bytes > kBlockBytes / 4) return allocate_host(bytes);
  Memory block = block_.lock();
  if (!block || used_ + bytes > kBlockBytes) {
    block_ = block = allocate_host(kBlockBytes);
    used_ = 0;
    prefaulter_ = Prefaulter({block.get(), kBlockBytes});
  }
  used_ += bytes;
  prefaulter_.reach(threads, used_);
  return {block, block.get() + used_ - bytes};
}

void decode_row(const Processor& processor, ElementType type, const std::byte* row, int inputs, int taps,
                float* values) {
  float* as_stored = taps == 1 ? values : values + inputs;
  if (is_quantized(type)) {
    decode_values(type, row, {as_stored, as_stored + inputs});
  } else {
    processor.rows.to_floats(type, row, inputs, as_stored);
  }
  if (taps > 1) processor.packing.order_by_tap(as_stored, inputs / taps, taps, values);
}

std::shared_ptr<PanelMatrix> pack_matrix(Processor& processor, WeightMemory& memory, const MatrixSource& source,
                                         int taps, int width) {
  auto matrix = std::make_shared<PanelMatrix>();
  matrix->taps = taps;
  matrix->inputs = static_cast<int>(source.parts.front().columns());
  for (auto begin = source.parts.begin(); begin != source.parts.end();) {
    const ElementType type = begin->type;
    const auto end = std::find_if(begin, source.parts.end(), [type](const auto& part) { return part.type != type; });
    const StackedRows rows{{begin, end}, taps};
    const ElementType as_read = taps == 1 ? type : ElementType::f32;  // Blocks do not survive reordering.
    Panels panels{.layout = choose_layout(processor, as_read, source.precision, matrix->inputs),
                  .first_output = matrix->outputs};
    if (width != 0) panels.layout.width = width;
    for (const StoredTensor& part : rows.parts) panels.outputs += static_cast<int>(part.rows());
    panels.memory = memory.allocate(processor.threads, panels.count() * panels.layout.bytes(panels.layout.depth));
    pack_panels(processor, rows, panels, source);
    matrix->outputs += panels.outputs;
    matrix->parts.push_back(std::move(panels));
    begin = end;
  }
  return matrix;
}

void look_up_rows(Processor& processor, const PanelMatrix& matrix, Table<const int> ids, Tensor out) {
  for (const Panels& panels : matrix.parts) {
    const PanelLayout& layout = panels.layout;
    const bool compact = layout.kind == PanelKind::compact;
    processor.prepared.reserve(processor.threads.size(),
                               compact ? layout.widened().bytes(layout.depth) : layout.depth * sizeof(float));
    processor.for_each_row(ids.size, kQuad * matrix.inputs, [&](int row, int thread) {
      const int index = ids[row] - panels.first_output;
      if (index >= 0 && index < panels.outputs) read_row(processor, panels, index, matrix.inputs, thread, out.row(row));
    });
  }
}

}  // namespace myna::cpu
