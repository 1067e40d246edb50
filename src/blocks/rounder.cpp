#include "blocks/rounder.h"

#include "core/half.h"

namespace myna::blocks {
namespace {

Grid grid_of_values(ElementType type, ScaleSearch search) {
  const BlockForm form = block_form(type);
  if (form.has_levels) return Grid::iq4();
  if (type == ElementType::q8_0) return {-127, 127};  // ggml's kernels negate codes.
  if (type == ElementType::tq1_0 || (type == ElementType::tq2_0 && search == ScaleSearch::plain)) return {-1, 1};
  return {-form.zero, (1 << form.bits) - 1 - form.zero};
}

Grid grid_of_scales(ElementType type) {
  switch (type) {
    case ElementType::q2_k: return {0, 15};
    case ElementType::q4_k:
    case ElementType::q5_k: return {0, 63};
    case ElementType::q6_k: return {-128, 127};
    default: return {-32, 31};
  }
}

Offset offset_of(const BlockForm& form) {
  if (!form.has_min) return Offset::none;
  return form.groups() > 1 ? Offset::not_positive : Offset::any;
}

std::uint16_t saturated_f16(float value) { return float_to_f16(std::clamp(value, -65504.0F, 65504.0F)); }

// Subnormal numbers lie far apart, and rounding a shared scale down to one would clip its largest group.
std::uint16_t shared_f16(float value) {
  const std::uint16_t bits = saturated_f16(value);
  const float stored = std::abs(f16_to_float(bits));
  return stored < 0x1p-14F && stored < std::abs(value) ? bits + 1 : bits;
}

MYNA_VECTORIZED void round_to_f16(Lanes& lanes) {
#pragma omp simd
  for (int lane = 0; lane < kLanes; ++lane) lanes[lane] = nearest_f16(lanes[lane]);
}

MYNA_VECTORIZED void round_to_multiples(Lanes& lanes, float unit, const Grid grid) {
  const float inverse = inverse_or_zero(unit);
#pragma omp simd
  for (int lane = 0; lane < kLanes; ++lane) lanes[lane] = unit * grid.nearest_integer(lanes[lane] * inverse);
}

MYNA_VECTORIZED void nearest_codes(std::span<const float> values, const Fit fit, const Grid grid, int zero,
                                   std::uint8_t* codes) {
  const float inverse = inverse_or_zero(fit.scale);
  for (std::size_t first = 0; first < values.size(); first += kLanes) {
    const float* run = &values[first];
    std::array<int, kLanes> wide;
    if (grid.is_iq4) {
#pragma omp simd
      for (int i = 0; i < kLanes; ++i) wide[i] = Grid::nearest_iq4_index(run[i] * inverse);
    } else {
#pragma omp simd
      for (int i = 0; i < kLanes; ++i)
        wide[i] = zero + static_cast<int>(grid.nearest_integer((run[i] - fit.offset) * inverse));
    }
    std::ranges::copy(wide, codes + first);
  }
}

}  // namespace

Rounder::Rounder(ElementType type, ScaleSearch search)
    : form_(block_form(type)),
      search_(search),
      values_(grid_of_values(type, search), offset_of(form_), search),
      scales_(grid_of_scales(type), Offset::none, search) {}

Group Rounder::group_of(const Group& whole, int index) const {
  return {whole.values.subspan(index * form_.group, form_.group),
          whole.weights.subspan(index * form_.group, form_.group)};
}

// Choosing the shared scale is the same problem again, with the groups' scales as its values. Storing s' for a scale s
// adds (s' - s)^2 times the sum of w q^2 to the error, so that sum is its weight.
Rounder::Fits Rounder::fit_groups(const Group& whole, Block& block) const {
  Fits fits;
  std::array<float, Block::kMaxGroups> scales{}, scale_weights{}, mins{}, min_weights{};
  for (int g = 0; g < form_.groups(); ++g) {
    const Group group = group_of(whole, g);
    fits[g] = values_.fit(group);
    scales[g] = fits[g].scale;
    mins[g] = -fits[g].offset;
    const float inverse = inverse_or_zero(fits[g].scale);
    for (int i = 0; i < group.size(); ++i) {
      const float level = (group.values[i] - fits[g].offset) * inverse;  // Unrounded, which is near enough.
      scale_weights[g] += group.weights[i] * (std::min(level * level, 0x1p14F) + 0.1F);
      min_weights[g] += group.weights[i];
    }
  }
  const auto shared = [&](std::span<const float> values, std::span<const float> weights) {
    return shared_f16(scales_.fit({values.first(form_.groups()), weights.first(form_.groups())}).scale);
  };
  block.scale = shared(scales, scale_weights);
  if (form_.has_min) block.min = shared(mins, min_weights);
  return fits;
}

// Fits that lie about a storable step apart, round `ideal`.
Trials Rounder::neighbours(const Fit& ideal, const Block& block) const {
  constexpr float kFinestStep = 1.0F / 512;
  const bool is_shared = form_.groups() > 1;
  const float scale_step = is_shared ? f16_to_float(block.scale) : ideal.scale * kFinestStep;
  const float offset_step = is_shared ? f16_to_float(block.min) : ideal.scale / 16;
  Trials trials;
  const auto spread = [&](int scales) {
    for (int lane = 0; lane < kLanes; ++lane)
      trials.scales[lane] = ideal.scale + scale_step * (static_cast<float>(2 * (lane % scales) - scales) + 1) / 2;
  };
  if (!form_.has_min) {
    spread(kLanes);
    trials.offsets.fill(0);
    return trials;
  }
  constexpr int kSide = 4;  // Each of so many scales is tried with each of as many offsets.
  spread(kSide);
  for (int lane = 0; lane < kLanes; ++lane) {
    const int row = lane / kSide;
    trials.offsets[lane] = ideal.offset + offset_step * (static_cast<float>(row) - 1.5F);
  }
  return trials;
}

void Rounder::make_storable(Trials& trials, const Block& block) const {
  const auto snap = [&](Lanes& lanes, float unit) {
    (form_.groups() == 1 ? round_to_f16(lanes) : round_to_multiples(lanes, unit, scales_.grid()));
  };
  snap(trials.scales, f16_to_float(block.scale));
  if (form_.has_min) snap(trials.offsets, -f16_to_float(block.min));
}

// Storing a fit coarsely, or feeding errors forward, changes which is best. So storable ones are tried as they are.
Fit Rounder::choose_stored_fit(const Group& group, const Fit& ideal, const Block& block, std::span<float> moved) const {
  std::array<Trials, kMaxBatches> all;
  const auto batches = std::span(all).first(search_ >= ScaleSearch::wide ? 1 + values_.batches() : 1);
  batches[0] = neighbours(ideal, block);
  if (batches.size() > 1) {
    const Fitter::Extent extent = values_.extent(group.values);
    for (int batch = 0; batch < values_.batches(); ++batch) batches[1 + batch] = values_.starts(batch, extent);
  }
  for (Trials& trials : batches) make_storable(trials, block);
  return best_as_rounded(group, values_.grid(), batches, moved);
}

// Returns the fit as a decoder will see it.
Fit Rounder::store(const Fit& fit, int index, Block& block) const {
  if (form_.groups() == 1) {
    block.scale = saturated_f16(fit.scale);
    if (!form_.has_min) return {f16_to_float(block.scale)};
    block.min = saturated_f16(fit.offset);
    return {f16_to_float(block.scale), f16_to_float(block.min)};
  }
  const float scale = f16_to_float(block.scale);
  const float min = f16_to_float(block.min);
  const float scale_level = scales_.grid().nearest_integer(fit.scale * inverse_or_zero(scale));
  const float min_level = -scales_.grid().nearest_integer(-fit.offset * inverse_or_zero(min));
  block.group_scales[index] = static_cast<std::int8_t>(scale_level);
  block.group_mins[index] = static_cast<std::int8_t>(min_level);
  return {scale * scale_level, min * min_level};
}

void Rounder::set_codes(const Group& group, const Fit& fit, int index, Block& block) const {
  nearest_codes(group.values, fit, values_.grid(), form_.zero, &block.codes[index * form_.group]);
}

void Rounder::round_block(const Group& whole, Block& block) const {
  if (form_.groups() == 1) return set_codes(whole, store(values_.fit(whole), 0, block), 0, block);
  const Fits ideal = fit_groups(whole, block);
  for (int g = 0; g < form_.groups(); ++g) {
    const Group group = group_of(whole, g);
    const Fit fit = search_ == ScaleSearch::plain ? ideal[g] : choose_stored_fit(group, ideal[g], block);
    set_codes(group, store(fit, g, block), g, block);
  }
}

void Rounder::choose_shared_scales(const Group& whole, Block& block) const {
  if (form_.groups() > 1) fit_groups(whole, block);
}

void Rounder::round_group(const Group& group, int index, Block& block, std::span<float> rounded) const {
  const Fit fit = store(choose_stored_fit(group, values_.fit(group), block, rounded), index, block);
  set_codes({.values = rounded}, fit, index, block);
  for (int i = 0; i < form_.group; ++i) {
    const int code = block.codes[index * form_.group + i];
    const int level = form_.has_levels ? form_.levels[code] : code - form_.zero;
    rounded[i] = fit.scale * static_cast<float>(level) + fit.offset;
  }
}

}  // namespace myna::blocks
