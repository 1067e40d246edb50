#include "nn/state_layout.h"

#include <algorithm>
#include <cstdint>
#include <numeric>

namespace myna {
namespace {

// A chunked mask counts from the first token that is kept, so it forgets whole chunks.
std::int64_t forget_step(const PagedForm& form) {
  return form.is_chunked ? std::lcm<std::int64_t>(form.window, PagedForm::kForgetStep) : PagedForm::kForgetStep;
}

}  // namespace

int PagedForm::forgettable(int length) const {
  if (window == 0) return 0;
  const int passed = std::max(0, is_chunked ? length : length - window);
  return static_cast<int>(passed - passed % forget_step(*this));
}

CacheShape PagedGroup::shape(const CacheSize& size) const {
  std::int64_t tokens = size.tokens;
  if (form.window > 0 && size.sequences > 0) {
    const std::int64_t held = forget_step(form) + (form.is_chunked ? 0 : form.window) + size.rewind;
    tokens = std::min(tokens, size.sequences * (held + kPageTokens) + size.pass_rows);
  }
  return {size.type,      layers, form.heads, form.key_size, divide_up(static_cast<int>(tokens), kPageTokens),
          form.value_size};
}

int StateLayout::group_of(const PagedForm& form) {
  const auto index = static_cast<int>(std::ranges::find(groups, form, &PagedGroup::form) - groups.begin());
  if (index == std::ssize(groups)) groups.push_back({form});
  return index;
}

CacheSlot StateLayout::add_layer(const PagedForm& form) {
  const int group = group_of(form);
  return {group, groups[group].layers++};
}

bool StateLayout::has_window() const {
  return std::ranges::any_of(groups, [](const PagedGroup& group) { return group.form.window > 0; });
}

}  // namespace myna
