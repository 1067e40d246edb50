#include "ops/vulkan/products/chosen_layers.h"

#include <algorithm>
#include <bit>

#include "ops/vulkan/limits.h"
#include "ops/vulkan/products/few_rows.h"
#include "ops/vulkan/rows.h"

namespace myna::vulkan {
namespace {

// Null unless the layer is one band like `model`.
const Band* band_like(const Linear& layer, const Band& model) {
  const std::vector<Band>& bands = VulkanMatrix::bands_of(*layer.weights);
  return bands.size() == 1 && bands.front().is_like(model) ? bands.data() : nullptr;
}

// Writes the slots' shares. Where an expert has several slots on average, a task takes several of them.
RowChoice route(Queue& queue, Scratch& scratch, Tensor scores, const Routing& routing, Tensor shares) {
  const int slots = shares.rows, experts = scores.columns;
  const Address choices = scratch.bytes(slots * sizeof(ExpertTask));
  queue.launch({"route", 128}, Grid::folded(scores.rows),
               RouteArguments{rows_of(scores), routing.bias.data, routing.scales.data, choices, shares.data,
                              scores.rows, routing.active, routing.groups, routing.active_groups,
                              routing.scoring == Routing::Scoring::sigmoid, routing.renormalize});
  const int task_rows = std::min<int>(std::bit_ceil<unsigned>(divide_up(slots, experts)), kMostTaskRows);
  if (task_rows == 1) return {.tasks = choices, .task_count = slots, .slots_per_row = routing.active};

  const int task_count = (slots + experts * (task_rows - 1)) / task_rows;
  const Address tasks = scratch.bytes(task_count * sizeof(ExpertTask) + slots * sizeof(int));
  queue.launch({"sort_slots"}, {}, SortArguments{choices, tasks, slots, experts, task_count, task_rows});
  return {.tasks = tasks, .task_count = task_count, .task_rows = task_rows, .slots_per_row = routing.active};
}

}  // namespace

BandProduct ChosenLayers::product_of(int count, const std::function<LayerPair(int)>& layer_at, Activation activation,
                                     Tensor out) {
  const Matrix& key = layer_at(0).layer->weights;
  const Band& model = VulkanMatrix::bands_of(*key).front();
  // An entry is checked by its ends, since walking hundreds of experts at every step would cost more than running them.
  const auto addresses_at = [&](int index) -> std::optional<LayerAddresses> {
    const auto [layer, up] = layer_at(index);
    const Band* band = band_like(*layer, model);
    const Band* up_band = up == nullptr ? band : band_like(*up, model);
    if (band == nullptr || up_band == nullptr) return std::nullopt;
    if (up == nullptr) return LayerAddresses{band->data, layer->bias.data};
    return LayerAddresses{band->data, layer->bias.data, up_band->data, up->bias.data};
  };
  const auto holds = [&](const AddressTable& table, int index) {
    const auto wanted = addresses_at(index);
    return wanted && std::memcmp(&*wanted, &table.addresses[index], sizeof *wanted) == 0;
  };

  auto known = tables_.find(key);
  if (known == tables_.end() || std::ssize(known->second.addresses) != count || !holds(known->second, 0) ||
      !holds(known->second, count - 1)) {
    AddressTable table;
    for (int index = 0; index < count; ++index) {
      const auto addresses = addresses_at(index);
      if (!addresses) return {};
      table.addresses.push_back(*addresses);
    }
    table.memory = queue_.allocate_uninitialized(count * sizeof(LayerAddresses));
    queue_.upload(table.addresses.data(), table.memory.get(), count * sizeof(LayerAddresses));
    std::erase_if(tables_, [](const auto& entry) { return entry.first.expired(); });
    known = tables_.insert_or_assign(key, std::move(table)).first;
  }
  const auto& [addresses, memory] = known->second;
  return {.band = &model,
          .layer = {.weights = memory.get(), .up = addresses.front().up},
          .activation = activation,
          .out = out};
}

void ChosenLayers::add_experts(Tensor sum, Tensor x, Tensor scores, const Experts& experts) {
  const auto count = static_cast<int>(experts.all.size());
  require(count <= kMostExperts, "on a GPU, a layer has {} experts, expected at most {}", count, kMostExperts);
  const int hidden = experts.all.front().up.weights->outputs;
  const int most_rows = queue_.most_at_once(2.0 * experts.routing.active * x.columns * hidden);
  for (int first = 0; first < x.rows; first += most_rows) {
    const int rows = std::min(most_rows, x.rows - first);
    add_slice_of_experts(sum.slice_rows(first, rows), x.slice_rows(first, rows), scores.slice_rows(first, rows),
                         experts);
  }
}

void ChosenLayers::add_slice_of_experts(Tensor sum, Tensor x, Tensor scores, const Experts& experts) {
  const auto count = static_cast<int>(experts.all.size());
  const GatedLayers& first = experts.all.front();
  const int slots = x.rows * experts.routing.active;
  Scratch scratch(queue_);
  const Tensor shares = scratch.tensor(slots, 1), hidden = scratch.tensor(slots, first.up.weights->outputs);
  const Tensor outputs = scratch.tensor(slots, sum.columns);
  RowChoice choice = route(queue_, scratch, scores, experts.routing, shares);

  using Role = Linear GatedLayers::*;
  const auto multiply = [&](Tensor input, Role role, Role up, Activation activation, Tensor out) {
    const auto layer_at = [&](int i) {
      return LayerPair{&(experts.all[i].*role), up == nullptr ? nullptr : &(experts.all[i].*up)};
    };
    const BandProduct product = product_of(count, layer_at, activation, out);
    require(product.band != nullptr, "on a GPU, the experts of a layer must have one type and shape");
    multiply_few_rows(queue_, {input}, {&product, 1}, choice);
  };
  if (band_like(first.up, VulkanMatrix::bands_of(*first.gate.weights).front()) != nullptr) {
    multiply(x, &GatedLayers::gate, &GatedLayers::up, first.activation, hidden);
  } else {
    const Tensor gate = scratch.tensor(slots, hidden.columns);
    multiply(x, &GatedLayers::up, nullptr, Activation::none, gate);
    multiply(x, &GatedLayers::gate, nullptr, Activation::none, hidden);
    finish_sums(queue_, hidden, nullptr, {first.activation, gate}, hidden);
  }
  choice.slots_per_row = 1;
  multiply(hidden, &GatedLayers::down, nullptr, Activation::none, outputs);
  queue_.launch_for_each({"mix"}, sum.rows, sum.columns,
                         MixArguments{rows_of(outputs), rows_of(sum), shares.data, sum.rows, experts.routing.active});
}

bool ChosenLayers::linear_by_heads(Tensor x, std::span<const Linear> heads, Tensor out) {
  const auto count = static_cast<int>(heads.size());
  if (x.rows == 0 || x.rows / count > kFewRows) return false;
  const BandProduct product = product_of(count, [&](int i) { return LayerPair{&heads[i]}; }, Activation::none, out);
  if (product.band != nullptr) multiply_few_rows(queue_, {x}, {&product, 1}, {.heads = count});
  return product.band != nullptr;
}

}  // namespace myna::vulkan
