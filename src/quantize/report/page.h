#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "quantize/model_writer.h"

namespace myna {

// A file of a model, and how far its predictions are from the source's.
struct SizePoint {
  std::string label;
  std::int64_t bytes = 0;
  double divergence = 0;  // Mean KL divergence, in nats.
  double divergence_error = 0;
  double agreement = 0;  // The share of positions with the same likeliest token.
};

struct Report {
  std::string title;
  WrittenModel written;           // With its errors measured.
  std::vector<SizePoint> points;  // The written file, then others to compare it with. May be empty.
};

// One HTML file that needs no other, and no script.
std::string report_page(const Report& report);

}  // namespace myna
