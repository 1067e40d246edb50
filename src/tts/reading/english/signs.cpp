#include <fmt/format.h>

#include "tts/reading/english/english.h"

namespace myna::reading::english {
namespace {

constexpr std::string_view kSigns =
    "<==less than or equal to|≤=less than or equal to|>==greater than or equal to|≥=greater than or equal to|"
    "!==is not equal to|!===is not equal to|≠=is not equal to|<>=is not equal to|===equals|====equals|==equals|"
    "<=less than|>=greater than|<<=much less than|>>=much greater than|≪=much less than|≫=much greater than|"
    "≮=not less than|≯=not greater than|≈=is approximately|≅=is approximately|≡=is equivalent to|∝=is proportional to|"
    "+=plus|−=minus|±=plus or minus|+/-=plus or minus|+/−=plus or minus|∓=minus or plus|×=times|*=times|⋅=times|"
    "÷=divided by|^=to the power of|√=the square root of|∞=infinity|∑=the sum of|∫=the integral of|∂=partial|∆=delta|"
    "∈=in|∉=not in|∪=union|∩=intersection|⊂=is a subset of|⊃=is a superset of|¬=not|∧=and|∨=or|∀=for all|"
    "∃=there exists|∴=therefore|%=percent|‰=per mille|&=and|&&=and|@=at|°=degrees|°C=degrees Celsius|"
    "°F=degrees Fahrenheit|§=section|§§=sections|¶=paragraph|©=copyright|$=dollar|€=euro|£=pound|¥=yen|¢=cents|"
    "→=to|->=to|-->=to|⟶=to|➡=to|←=from|<-=from|⬅=from|⇒=implies|=>=gives|↔=to and from|<->=to and from|"
    "⇔=if and only if|↑=up|↓=down|⬆=up|⬇=down|▲=up|▼=down|♯=sharp|♭=flat|♮=natural|\\=backslash|"
    "✓=check mark,|✔=check mark,|✅=check mark,|☑=check mark,|✗=cross mark,|✘=cross mark,|❌=cross mark,|"
    "👍=thumbs up,|👎=thumbs down,|💔=broken heart";

constexpr std::string_view kGreekLetters =
    "α=alpha|β=beta|γ=gamma|δ=delta|ε=epsilon|ζ=zeta|η=eta|θ=theta|ι=iota|κ=kappa|λ=lambda|μ=mu|ν=nu|ξ=xi|π=pi|ρ=rho|"
    "σ=sigma|τ=tau|υ=upsilon|φ=phi|χ=chi|ψ=psi|ω=omega|Γ=gamma|Δ=delta|Θ=theta|Λ=lambda|Π=pi|Σ=sigma|Φ=phi|Ψ=psi|"
    "Ω=omega";

// A rating. Its empty stars were dropped as pictures.
Words stars(const Match& m) {
  static const Pattern kStar("[★⭐]");
  return cardinal(m.language, kStar.count(m[0])) + " stars ";
}

}  // namespace

const Rules& sign_rules() {
  static const Glossary signs(kSigns), greek_letters(kGreekLetters);
  static const Rules rules(
      {{"sign", signs.pattern()},
       {"greek", greek_letters.pattern()},
       {"numeral", "zero|one|two|three|four|five|six|seven|eight|nine|ten|eleven|twelve|[a-z]+teen|[a-z]{3,5}ty"},
       {"term", R"(\b(?:<numeral>|[b-zA-HJ-Z]|squared|cubed)\b)"}},
      {
          {R"(^\[[xX]\])", "Done:"},
          {R"(^\[ \])", "To do:"},
          {R"((?i:copyright) \K(?:©|\([cC]\))|©(?= (?i:copyright)))", ""},
          {R"([=~_#*<>+^]{4,}|\^(?![\w(-]))", " "},
          {R"((?<![\w<])<(\pL[\w -]*\w)>|(?<=\w)<(\pL\w*(?:, ?\w+)*)>(?!\w))",
           " $1$2 "},  // A placeholder, or a type's argument.
          {R"((?:★ ?){2,}|(?:⭐ ?){2,})", stars},
          {R"(<numeral>\K ?[★⭐])", " stars"},
          {R"(❤(?= ?\pL))", "heart"},  // Elsewhere it is only an ornament.
          {"[★⭐❤]", " "},
          {R"(\b[A-G]\K#|(?<=\bF)#)", "sharp"},
          {R"(#(?= ?<numeral>))", "number"},
          {R"(#)", "hash"},
          {R"((?<!\S):-?\)(?!\w))", "smiley face"},
          {R"((?<!\S):-?\((?!\w))", "sad face"},
          {R"(\(\K[-–](?=\))|\b(?:to|and|or|the|is|press) \K-(?=[.,;]| (?:terminal|key|sign|button|pole)\b))", "minus"},
          // A grade or a blood group.
          {R"(\b(?:[A-DO]|AB)\K[-–](?=[.,;:!?)]|$| (?!and \w+-|or \w+-)))", " minus"},
          {R"((?:<term>|\))\K - (?=<term>|\()(?=.*=)|=.*?(?:<term>|\))\K - (?=<term>|\()|\b[xyzn]\K - (?=<term>))",
           " minus "},
          {R"((?:^|[=(^] ?|\s)\K-(?=[a-z]\b|\(|√|π|∞))",
           [](const Match& m) {
             return m.text.find_first_of("=^") != std::string_view::npos || m.after().find_first_of("xy(") == 0
                        ? "minus "
                        : "dash ";
           }},
          {R"((?<=\s)-(?=[a-z]{2,3}\b))", "dash "},
          {R"((?<![\w!?"”)'])!(?=\pL))", "not "},
          {R"(<term>\K ?/ ?(?=<term>)(?=.*=)|=.*?<term>\K ?/ ?(?=<term>)|\b<numeral>\K / (?=<numeral>\b))",
           " divided by "},
          {R"(\b(?:he|his|him|yes|on|true|pass|win|input|read)\K/(?=\pL))", " or "},
          {R"( / )", ", "},
          {R"(/)", " slash "},
          {R"(\b\p{Lu}\p{Ll}+(?: \p{Ll}+)?\K > (?=\p{Lu}\p{Ll}+))", ", then "},  // A path through menus.
          {"<sign>", [](const Match& m) { return fmt::format(" {} ", signs.at(m[0])); }},
          {R"((?<!\p{Greek})(<greek>)(<greek>)?(?!\p{Greek}))",
           [](const Match& m) { return join_words({greek_letters.at(m[1]), greek_letters.find(m[2]).value_or("")}); }},
          {R"(\b(\pL{3,})\(s\))", "$1s"},
          {R"(~)", " "},
      });
  return rules;
}

}  // namespace myna::reading::english
