#include "quantize/calibration/allocation.h"

#include <algorithm>
#include <tuple>

namespace myna {

std::vector<int> allocate_bytes(std::span<const std::vector<SizedLoss>> menus, std::int64_t bytes) {
  std::vector<int> chosen;
  for (const std::vector<SizedLoss>& menu : menus) {
    const auto smallest = std::ranges::min_element(
        menu, {}, [](const SizedLoss& choice) { return std::pair(choice.bytes, choice.loss); });
    chosen.push_back(static_cast<int>(smallest - menu.begin()));
    bytes -= smallest->bytes;
  }
  while (true) {
    double best_rate = 0;
    std::size_t best_menu = 0;
    int best_choice = 0;
    for (std::size_t m = 0; m < menus.size(); ++m) {
      const SizedLoss& now = menus[m][chosen[m]];
      for (int c = 0; c < std::ssize(menus[m]); ++c) {
        const std::int64_t added = menus[m][c].bytes - now.bytes;
        if (added <= 0 || added > bytes) continue;
        const double rate = (now.loss - menus[m][c].loss) / static_cast<double>(added);
        if (rate > best_rate) std::tie(best_rate, best_menu, best_choice) = std::tuple(rate, m, c);
      }
    }
    if (best_rate == 0) return chosen;
    bytes -= menus[best_menu][best_choice].bytes - menus[best_menu][chosen[best_menu]].bytes;
    chosen[best_menu] = best_choice;
  }
}

}  // namespace myna
