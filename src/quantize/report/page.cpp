#include "quantize/report/page.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "asr/output/fields.h"
#include "embedded/report_page_css.h"
#include "formats/byte_reader.h"

namespace myna {
namespace {

constexpr double kLeft = 64, kRight = 730, kTop = 14, kBottom = 300;  // Of the plot, in the picture's units.

std::string escaped(std::string_view text) { return html_text(one_line(text)); }
double megabytes(std::int64_t bytes) { return static_cast<double>(bytes) / 1e6; }

// Runs from one tick to another, and holds the values that it was made for.
struct Axis {
  Axis(double least, double most, double step)
      : step(step), first(std::floor(least / step)), last(std::floor(most / step) + 1) {}

  double share(double value) const { return (value / step - first) / (last - first); }

  double step;
  int first, last;  // In steps.
};

double round_step(double range) {
  const double power = std::pow(10, std::floor(std::log10(range / 4)));
  return power * (range > 20 * power ? 5 : range > 8 * power ? 2 : 1);
}

// A ruined model's divergence may be infinite or NaN, and goes to the top.
double log_divergence(const SizePoint& point) { return std::log10(std::max(std::fmin(point.divergence, 99), 1e-6)); }

class Plot {
 public:
  explicit Plot(const std::vector<SizePoint>& points) : sizes_(size_axis(points)), divergences_(log_axis(points)) {}

  std::string grid() const {
    std::string svg;
    for (int tick = sizes_.first; tick <= sizes_.last; ++tick) {
      svg += fmt::format(R"(<text x="{:.1f}" y="{}" text-anchor="middle">{:g}</text>)", x(tick * sizes_.step),
                         kBottom + 18, tick * sizes_.step);
    }
    for (int tick = divergences_.first; tick <= divergences_.last; ++tick) {
      svg += fmt::format(
          R"(<path class="rule" d="M{0} {2:.1f}H{1}"/><text x="{3}" y="{4:.1f}" text-anchor="end">{5:g}</text>)", kLeft,
          kRight, y(tick), kLeft - 8, y(tick) + 4, std::pow(10, tick));
    }
    return svg;
  }

  std::string place(const SizePoint& point) const {
    return fmt::format("{:.1f},{:.1f}", x(megabytes(point.bytes)), y(log_divergence(point)));
  }

 private:
  static Axis size_axis(const std::vector<SizePoint>& points) {
    const auto [least, most] = std::ranges::minmax(points, {}, &SizePoint::bytes);
    const double range = std::max(megabytes(most.bytes - least.bytes), megabytes(most.bytes) / 10);
    return {megabytes(least.bytes) - range / 20, megabytes(most.bytes), round_step(range)};
  }

  static Axis log_axis(const std::vector<SizePoint>& points) {
    const auto [least, most] = std::ranges::minmax(points, {}, log_divergence);
    return {log_divergence(least), log_divergence(most), 1};
  }

  double x(double size) const { return std::lerp(kLeft, kRight, sizes_.share(size)); }
  double y(double logarithm) const { return std::lerp(kBottom, kTop, divergences_.share(logarithm)); }

  Axis sizes_, divergences_;
};

std::string divergence_picture(const std::vector<SizePoint>& points) {
  const Plot plot(points);
  std::vector<SizePoint> others(points.begin() + 1, points.end());
  std::ranges::sort(others, {}, &SizePoint::bytes);
  std::string line, marks;
  for (const SizePoint& point : others) {
    line += plot.place(point) + ' ';
    marks += fmt::format(R"svg(<g transform="translate({})"><circle r="4"/><text x="7" y="-7">{}</text></g>)svg",
                         plot.place(point), escaped(point.label));
  }
  return fmt::format(R"svg(<svg viewBox="0 0 780 344" role="img" aria-label="Divergence against size">{}
<text x="397" y="340" text-anchor="middle">Size, MB</text>
<text transform="translate(11,157) rotate(-90)" text-anchor="middle">Mean KL divergence</text>
<polyline points="{}"/>{}
<g class="own" transform="translate({})"><circle r="6"/><text y="22" text-anchor="middle">{}</text></g></svg>)svg",
                     plot.grid(), line, marks, plot.place(points.front()), escaped(points.front().label));
}

std::string divergence_section(const std::vector<SizePoint>& points) {
  if (points.empty())
    return "<p>Not measured. For a language model, <code>--report-text FILE</code> gives a text to measure on.</p>";
  std::string rows;
  for (const SizePoint& point : points) {
    rows += fmt::format("<tr{}><td>{}<td>{:.1f} MB<td>{:.4f} ± {:.4f}<td>{:.1f}%\n",
                        rows.empty() ? " class=\"own\"" : "", escaped(point.label), megabytes(point.bytes),
                        point.divergence, point.divergence_error, 100 * point.agreement);
  }
  return fmt::format(
      R"(<p>How far each file's predictions are from the source's. Lower and further left is better. The grey
files are the usual mixes, with the same importances if there were any, and without error feedback.</p>
{}
<table><tr><th>File<th>Size<th>Mean KL divergence<th>Same top token
{}</table>)",
      divergence_picture(points), rows);
}

std::string tensor_section(std::vector<WrittenTensor> tensors) {
  const std::size_t exact =
      std::erase_if(tensors, [](const WrittenTensor& tensor) { return tensor.relative_error == 0; });
  if (tensors.empty()) return "<p>Every tensor is held exactly.</p>";
  const double worst = std::ranges::max(tensors, {}, &WrittenTensor::relative_error).relative_error;
  std::string rows;
  for (const WrittenTensor& tensor : tensors) {
    rows += fmt::format(R"(<tr><td>{}<td>{}<td>{:.2f} M<td>{:.2f}%<td class="bar"><div style="width:{:.1f}%"></div>)"
                        "\n",
                        escaped(tensor.name), traits(tensor.type).name, static_cast<double>(tensor.values) / 1e6,
                        100 * tensor.relative_error, 100 * tensor.relative_error / worst);
  }
  return fmt::format(
      R"(<p>The root mean square of the rounding error, over that of the weights. Calibration raises it on
purpose where the inputs are weak. {} tensors are held exactly, and not listed.</p>
<table><tr><th>Tensor<th>Type<th>Weights<th>Error<th>
{}</table>)",
      exact, rows);
}

}  // namespace

std::string report_page(const Report& report) {
  return fmt::format(R"(<!DOCTYPE html>
<html lang="en">
<meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<title>{0}</title>
<style>{1}</style>
<h1>{0}</h1>
<p>{2:.1f} MB, {3:.1f} million weights, {4:.2f} bits a weight</p>
<h2>Size against divergence</h2>
{5}
<h2>Each tensor's error</h2>
{6}
</html>
)",
                     escaped(report.title), as_text(embedded::report_page_css()), megabytes(report.written.bytes),
                     static_cast<double>(report.written.values) / 1e6, report.written.bits_per_value(),
                     divergence_section(report.points), tensor_section(report.written.tensors));
}

}  // namespace myna
