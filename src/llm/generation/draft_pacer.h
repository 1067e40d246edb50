#pragma once

#include <map>
#include <vector>

// How long drafts should be, so that speculation gains all it can, and costs almost nothing where it cannot gain.
namespace myna {

// How often a guess is right if those before it in its draft were. Recent tokens count most.
class Acceptance {
 public:
  explicit Acceptance(double expected);

  double rate() const { return right_ / checked_; }
  void count_pass(int right, int wrong);  // For every pass, with or without guesses.

 private:
  double right_, checked_;
};

// Costs are in passes without drafts, and speeds in tokens for that time. Each number of texts that are written at once
// has its own costs, since rows are nearly free while a pass waits for memory, and not after.
class DraftPacer {
 public:
  struct Prospect {
    double acceptance = 0;
    int most = 0;
    bool takes_time = false;  // To guess, as a network does and a look-up does not.

    // A recurrent state cannot be cut back, so a wrong guess has the next pass read these rows again, with the
    // guesses that were right. It is 0 for other models.
    int rows_at_risk = 0;
  };

  struct Choice {
    int length = 0;
    double speed = 1;
    bool is_probe = false;
  };

  explicit DraftPacer(bool is_timed) : is_timed_(is_timed) {}  // If not, it keeps to assumed costs.

  // Before the choices for each pass. The calls below are about that many texts.
  void begin(int writers);

  Choice best(const Prospect& prospect) const;

  // The best choice, or rarely another, to learn whether the costs or the acceptance have changed.
  Choice choose(const Prospect& prospect);

  void record_pass(int extra_rows, double seconds);  // Those beyond one for each text.
  void record_guesses(int guesses, double seconds);
  void record_probe_work(double seconds);  // What else a probe has needed, such as a draft model's catching up.

 private:
  // The median of the last few samples, since an interruption can make one pass last any time.
  class Estimate {
   public:
    explicit Estimate(double assumed) : samples_{assumed}, value_(assumed) {}

    double value() const { return value_; }
    bool is_settled() const { return samples_.size() > 4; }
    void add(double sample);

   private:
    std::vector<double> samples_;
    double value_;
  };

  // All passes grow slower together as the context grows or the machine gets busy, so a time counts only against that
  // of a plain pass just before it.
  struct Costs {
    std::map<int, Estimate> passes;  // By each text's extra rows.
    Estimate guess{0.1};
    double plain_seconds = 0;
    int passes_since_plain = 0;
    bool wants_plain_pass = false;
  };

  bool has_fresh_plain() const;
  double pass_cost(int extra_rows) const;
  double cost(const Prospect& prospect, int length) const;

  bool is_timed_;
  std::map<int, Costs> all_costs_;  // By writers.
  Costs* costs_ = nullptr;
  int writers_ = 1;

  double allowance_ = 0;  // What probes may still lose.
  int passes_since_probe_ = 0;
  bool has_probed_ = false;  // In this pass.
};

}  // namespace myna
