#include "tts/reading/entities.h"

#include <algorithm>
#include <charconv>
#include <cstdint>
#include <string>
#include <vector>

#include "text/lists.h"
#include "text/utf8.h"
#include "tts/reading/rules.h"

namespace myna::reading {
namespace {

// From U+00A0 on, in order.
constexpr std::string_view kLatin =
    "nbsp iexcl cent pound curren yen brvbar sect uml copy ordf laquo not shy reg macr deg plusmn sup2 sup3 acute "
    "micro "
    "para middot cedil sup1 ordm raquo frac14 frac12 frac34 iquest Agrave Aacute Acirc Atilde Auml Aring AElig Ccedil "
    "Egrave Eacute Ecirc Euml Igrave Iacute Icirc Iuml ETH Ntilde Ograve Oacute Ocirc Otilde Ouml times Oslash Ugrave "
    "Uacute Ucirc Uuml Yacute THORN szlig agrave aacute acirc atilde auml aring aelig ccedil egrave eacute ecirc euml "
    "igrave iacute icirc iuml eth ntilde ograve oacute ocirc otilde ouml divide oslash ugrave uacute ucirc uuml yacute "
    "thorn yuml";

// From U+03B1 on.
constexpr std::string_view kGreek =
    "alpha beta gamma delta epsilon zeta eta theta iota kappa lambda mu nu xi omicron pi rho sigmaf sigma tau upsilon "
    "phi chi psi omega";

constexpr std::string_view kOthers =
    "amp=&|lt=<|gt=>|quot=\"|apos='|AMP=&|LT=<|GT=>|QUOT=\"|ndash=–|mdash=—|hellip=…|lsquo=‘|rsquo=’|sbquo=‚|ldquo=“|"
    "rdquo=”|bdquo=„|lsaquo=‹|rsaquo=›|ensp= |emsp= |thinsp=\u2009|zwnj=\u200C|zwj=\u200D|lrm=\u200E|rlm=\u200F|bull=•|"
    "dagger=†|Dagger=‡|permil=‰|prime=′|Prime=″|euro=€|trade=™|larr=←|uarr=↑|rarr=→|darr=↓|harr=↔|rArr=⇒|hArr=⇔|minus="
    "−|"
    "frasl=⁄|radic=√|infin=∞|asymp=≈|ne=≠|equiv=≡|le=≤|ge=≥|leq=≤|geq=≥|sum=∑|sdot=⋅|OElig=Œ|oelig=œ|Scaron=Š|scaron=š|"
    "Delta=Δ|Sigma=Σ|Omega=Ω|hearts=♥|check=✓|cross=✗|dollar=$|percnt=%|num=#|commat=@|plus=+";

std::optional<char32_t> counted_from(char32_t first, const std::vector<std::string>& names, std::string_view name) {
  const auto found = std::ranges::find(names, name);
  return found == names.end() ? std::nullopt : std::optional<char32_t>(first + (found - names.begin()));
}

std::optional<char32_t> numbered(std::string_view digits) {
  const bool is_hexadecimal = digits.starts_with('x') || digits.starts_with('X');
  if (is_hexadecimal) digits.remove_prefix(1);
  std::uint32_t number = 0;
  const char* end = digits.data() + digits.size();
  // NOLINTNEXTLINE(bugprone-suspicious-stringview-data-usage): it is given the size too.
  const auto [last, error] = std::from_chars(digits.data(), end, number, is_hexadecimal ? 16 : 10);
  if (error != std::errc() || last != end) return std::nullopt;
  return code_points(to_utf8(static_cast<char32_t>(number))).front();  // What is no character becomes U+FFFD.
}

}  // namespace

std::optional<char32_t> entity_character(std::string_view name) {
  static const std::vector<std::string> latin = split(kLatin, ' '), greek = split(kGreek, ' ');
  static const Glossary others(kOthers);
  if (name.starts_with('#')) return numbered(name.substr(1));
  if (const auto other = others.find(name)) return code_points(*other).front();
  if (const auto letter = counted_from(U'\u00A0', latin, name)) return letter;
  return counted_from(U'α', greek, name);
}

}  // namespace myna::reading
