#pragma once

#include <cstdint>
#include <filesystem>
#include <map>
#include <string>
#include <vector>

namespace myna {

// How strongly each input channel of a model's matrices is driven by some calibration data.
struct ImportanceMatrix {
  struct Entry {
    // [matrices, columns]. A matrix that saw no input has ones.
    std::vector<float> mean_squares() const;

    std::vector<float> sums;    // Of squares, [matrices, columns]. Stacked experts are several matrices.
    std::vector<float> counts;  // The rows that went into each matrix's sums.
  };

  std::map<std::string, Entry> entries;  // By the weight's name, such as "blk.0.attn_q.weight".
  std::vector<std::string> datasets;
  int chunk_count = 0;
  int chunk_size = 0;  // Tokens. 0 if the file does not say.
};

// llama.cpp's two formats. The older keeps only the means, so its entries come back as one matrix.
enum class ImportanceFormat : std::uint8_t { gguf, dat };

ImportanceMatrix read_importance_matrix(const std::filesystem::path& path);  // Of either format, whatever its name.
void write_importance_matrix(const ImportanceMatrix& matrix, const std::filesystem::path& path,
                             ImportanceFormat format);

}  // namespace myna
