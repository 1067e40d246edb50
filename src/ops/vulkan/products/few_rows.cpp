#include "ops/vulkan/products/few_rows.h"

#include <algorithm>
#include <bit>

namespace myna::vulkan {
namespace {

constexpr int kPieceBytes = 16;
constexpr int kOtherSharedBytes = 8 << 10;  // At most, beside the prepared row.

// The room for a prepared row comes in steps of this many pieces, so that few pipelines are needed.
constexpr int kRoomStep = 512;

class FewRows {
 public:
  FewRows(Queue& queue, const ProductInput& input, const RowChoice& choice)
      : queue_(queue),
        scratch_(queue),
        input_(input),
        choice_(choice),
        tokens_(input.x.rows / std::max(1, choice.heads)) {
    task_rows_ =
        choice.tasks != nullptr ? choice.task_rows : std::min<int>(std::bit_ceil<unsigned>(tokens_), kMostTaskRows);
    tasks_ = choice.tasks != nullptr ? choice.task_count : divide_up(tokens_, task_rows_) * std::max(1, choice.heads);
  }

  void prepare_for(const Band& band) {
    Address& prepared = prepared_[band.storage() == kCodes];
    if (own_pieces(band) > 0 || prepared != nullptr) return;
    const int rows = input_.x.rows;
    prepared = scratch_.bytes(std::size_t{kPieceBytes} * rows * (pieces(band) + 1));
    queue_.launch({"prepare", threads(), {input_.is_aligned(), band.storage() == kCodes, norming()}},
                  Grid::folded(rows),
                  PrepareArguments{rows_of(input_.x), norm_of(input_.norm), prepared, rows, pieces(band)});
  }

  void multiply(const BandProduct& product, Order order) {
    const Band& band = *product.band;
    const Card& card = queue_.card();
    const int room = own_pieces(band);
    constexpr int kStrips = 2;  // Of a pass. In a gated product, one is the gate's.
    const int ahead = task_rows_ > 1 ? 1 : band.storage() == kCodes ? 1 : 4;
    const Kernel kernel{card.has_integer_dot ? "few_rows_dot" : "few_rows",
                        threads(),
                        {task_rows_, kStrips, ahead, room, room > 0 && input_.is_aligned(), product.is_gated(),
                         static_cast<int>(product.activation), room > 0 ? norming() : 0,
                         room > 0 ? std::min(divide_up(band.inputs, 8 * threads()), input_.norm == nullptr ? 3 : 2) : 1,
                         choice_.tasks != nullptr || choice_.heads > 0},
                        band.format};

    // No more workgroups start than can run at once, so each prepares its row for as many strips as it can.
    const int passes = divide_up(band.strips(), product.is_gated() ? kStrips / 2 : kStrips);
    const int resident = card.processors * (task_rows_ == 1 ? 4 : 2);
    const int rounds =
        std::min(divide_up(passes, std::max(1, resident / tasks_)), choice_.tasks == nullptr ? passes : 4);
    const Grid tasks = Grid::folded(tasks_);
    queue_.count_work(product.out.rows, product.work_per_row());
    queue_.launch(kernel, {divide_up(passes, rounds), tasks.x, tasks.y},
                  FewRowsArguments{.x = room > 0 ? input_.x.data : prepared_[band.storage() == kCodes],
                                   .norm = norm_of(input_.norm),
                                   .layer = product.layer,
                                   .residual = product.residual.data,
                                   .result = product.out.data,
                                   .tasks = choice_.tasks,
                                   .x_stride = room > 0 ? rows_of(input_.x).stride : 4 * (pieces(band) + 1),
                                   .residual_stride = rows_of(product.residual).stride,
                                   .result_stride = rows_of(product.out).stride,
                                   .rows = choice_.tasks != nullptr ? tasks_ : tokens_,
                                   .inputs = band.inputs,
                                   .outputs = band.outputs,
                                   .strip_bytes = band.strip_bytes,
                                   .slots_per_row = choice_.tasks != nullptr ? choice_.slots_per_row : choice_.heads},
                  order);
  }

 private:
  static int threads() { return 256; }
  int norming() const {
    if (input_.norm == nullptr) return kNoNorming;
    return input_.norm->centered || !input_.norm->shift.empty() ? kOtherNorming : kRmsNorming;
  }

  static int pieces(const Band& band) { return band.runs() * (band.storage() == kCodes ? kDigitPieces : kFloatPieces); }

  // A lone row is prepared by every workgroup that needs it, which saves a dispatch.
  int own_pieces(const Band& band) const {
    const int room = round_up(pieces(band), kRoomStep);
    return task_rows_ == 1 && room * kPieceBytes + kOtherSharedBytes <= queue_.card().shared_bytes() ? room : 0;
  }

  Queue& queue_;
  Scratch scratch_;
  const ProductInput& input_;
  const RowChoice& choice_;
  int tokens_, task_rows_ = 1, tasks_ = 0;
  std::array<Address, 2> prepared_{};  // As floats, and as digits.
};

}  // namespace

void multiply_few_rows(Queue& queue, const ProductInput& input, std::span<const BandProduct> products,
                       const RowChoice& choice) {
  FewRows rows(queue, input, choice);
  for (const BandProduct& product : products) rows.prepare_for(*product.band);
  for (const BandProduct& product : products)
    rows.multiply(product, &product == products.data() ? Order::after : Order::beside);
}

}  // namespace myna::vulkan
