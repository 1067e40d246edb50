#pragma once

#include <map>
#include <utility>
#include <vector>

namespace myna {

// Sorts segments or turns by their starts. Those that start together keep their order.
template <class Timed>
void sort_by_start(std::vector<Timed>& items) {
  std::multimap<double, Timed> sorted;
  for (Timed& item : items) {
    const double start = item.start;
    sorted.emplace_hint(sorted.end(), start, std::move(item));
  }
  items.clear();
  for (auto& [start, item] : sorted) items.push_back(std::move(item));
}

}  // namespace myna
