#include <vector>

#include "core/error.h"
#include "formats/quantized_onnx.h"
#include "model_checks.h"
#include "support/onnx_writer.h"
#include "target.h"

namespace myna::fuzz {

// An input that does not start like a file is taken as a graph, since few mutations leave the graph's length true.
void try_input(std::string_view input) {
  const std::string file = input.starts_with('\x08') ? std::string(input) : test::onnx::file(input);
  const std::vector<char> exact(file.begin(), file.end());  // With no spare room, in which a stray read would hide.
  checked_model_file({exact.data(), exact.size()});
  try {
    const QuantizedOnnx quantized(std::as_bytes(std::span(exact)), "input");
  } catch (const Error&) {
    return;  // A refusal is right for most inputs.
  }
}

}  // namespace myna::fuzz
