#include "core/ascii.h"
#include "tts/reading/english/english.h"

namespace myna::reading::english {
namespace {

// Before a name.
constexpr std::string_view kTitles =
    "Adm=Admiral|Amb=Ambassador|Atty=Attorney|Brig=Brigadier|Capt=Captain|Cdr=Commander|Cmdr=Commander|Col=Colonel|"
    "Cpl=Corporal|Det=Detective|Dr=Doctor|Drs=Doctors|Fr=Father|Ft=Fort|Gen=General|Gov=Governor|Hon=Honorable|"
    "Insp=Inspector|Lt=Lieutenant|Lieut=Lieutenant|Maj=Major|Messrs=Messieurs|Mlle=Mademoiselle|Mme=Madame|Mr=Mister|"
    "Mrs=Missus|Ms=Miz|Msgr=Monsignor|Mt=Mount|Mx=Mix|Pres=President|Prof=Professor|Pvt=Private|Rep=Representative|"
    "Reps=Representatives|Rev=Reverend|Rt=Right|Sen=Senator|Sens=Senators|Sgt=Sergeant|St=Saint|Ste=Sainte|"
    "Supt=Superintendent|MR=Mister|MRS=Missus|DR=Doctor|ST=Saint";

// After a name.
constexpr std::string_view kStreets =
    "Av=Avenue|Ave=Avenue|Blvd=Boulevard|Cir=Circle|Cres=Crescent|Ct=Court|Dr=Drive|Expy=Expressway|Fwy=Freeway|"
    "Hwy=Highway|Ln=Lane|Pkwy=Parkway|Pl=Place|Rd=Road|Sq=Square|St=Street|Ter=Terrace";

// Before a number, in lower case.
constexpr std::string_view kLabels =
    "app=appendix|apt=apartment|art=article|b=born|bk=book|bldg=building|c=circa|ca=circa|ch=chapter|chap=chapter|"
    "chs=chapters|cl=clause|col=column|d=died|ed=edition|ep=episode|eq=equation|eqn=equation|eqs=equations|"
    "est=established|ex=example|ext=extension|fig=figure|figs=figures|fl=floor|hwy=highway|ll=lines|max=maximum|"
    "min=minimum|no=number|nos=numbers|nr=number|op=opus|p=page|para=paragraph|pg=page|pp=pages|pt=part|r=reigned|"
    "ref=reference|rev=revision|rm=room|rt=route|rte=route|sec=section|sect=section|ste=suite|tab=table|tel=telephone|"
    "ver=version|vol=volume|vols=volumes";

// Anywhere, with or without a full stop, since none is a word.
constexpr std::string_view kShortForms =
    "a.k.a=also known as|aka=also known as|approx=approximately|Approx=Approximately|Assn=Association|"
    "Assoc=Association|Asst=Assistant|Attn=Attention|Ave=Avenue|avg=average|Avg=Average|Bldg=Building|Blvd=Boulevard|"
    "Bros=Brothers|cf=compare|Cf=Compare|Corp=Corporation|dept=department|Dept=Department|e.g=for example|"
    "E.g=For example|esp=especially|Esq=Esquire|et al=and others|et seq=and following|etc=et cetera|&c=et cetera|"
    "excl=excluding|govt=government|Govt=Government|i.e=that is|I.e=That is|Inc=Incorporated|incl=including|"
    "Intl=International|Jr=Junior|Ltd=Limited|mgmt=management|misc=miscellaneous|Misc=Miscellaneous|Mr=Mister|"
    "Mrs=Missus|Natl=National|Ph.D=PhD|B.Sc=B S C|M.Sc=M S C|qty=quantity|Qty=Quantity|Sr=Senior|Univ=University|"
    "viz=namely|vs=versus|Vs=Versus|w/o=without|w.r.t=with respect to|b/c=because|c/o=care of|n/a=not applicable|"
    "N/A=not applicable|I/O=I O|A/C=A C|A/B=A B|and/or=and or";

constexpr std::string_view kMonths =
    "Jan=January|Feb=February|Mar=March|Apr=April|Jun=June|Jul=July|Aug=August|Sep=September|Sept=September|"
    "Oct=October|Nov=November|Dec=December";

constexpr std::string_view kWeekdays =
    "Mon=Monday|Tue=Tuesday|Tues=Tuesday|Wed=Wednesday|Thu=Thursday|Thur=Thursday|Thurs=Thursday|Fri=Friday|"
    "Sat=Saturday|Sun=Sunday";

// The postal codes of the states, and then the forms that newspapers use.
constexpr std::string_view kStates =
    "AL=Alabama|AK=Alaska|AZ=Arizona|AR=Arkansas|CA=California|CO=Colorado|CT=Connecticut|DE=Delaware|DC=D C|"
    "FL=Florida|GA=Georgia|HI=Hawaii|ID=Idaho|IL=Illinois|IN=Indiana|IA=Iowa|KS=Kansas|KY=Kentucky|LA=Louisiana|"
    "ME=Maine|MD=Maryland|MA=Massachusetts|MI=Michigan|MN=Minnesota|MS=Mississippi|MO=Missouri|MT=Montana|NE=Nebraska|"
    "NV=Nevada|NH=New Hampshire|NJ=New Jersey|NM=New Mexico|NY=New York|NC=North Carolina|ND=North Dakota|OH=Ohio|"
    "OK=Oklahoma|OR=Oregon|PA=Pennsylvania|RI=Rhode Island|SC=South Carolina|SD=South Dakota|TN=Tennessee|TX=Texas|"
    "UT=Utah|VT=Vermont|VA=Virginia|WA=Washington|WV=West Virginia|WI=Wisconsin|WY=Wyoming|"
    "Ala.=Alabama|Ariz.=Arizona|Calif.=California|Colo.=Colorado|Conn.=Connecticut|Fla.=Florida|Ga.=Georgia|"
    "Ill.=Illinois|Ind.=Indiana|Ky.=Kentucky|Mass.=Massachusetts|Md.=Maryland|Mich.=Michigan|Minn.=Minnesota|"
    "N.J.=New Jersey|N.Y.=New York|Okla.=Oklahoma|Ore.=Oregon|Pa.=Pennsylvania|Tenn.=Tennessee|Va.=Virginia|"
    "Wash.=Washington|Wis.=Wisconsin";

constexpr std::string_view kDirections =
    "N=North|S=South|E=East|W=West|NE=Northeast|NW=Northwest|SE=Southeast|SW=Southwest";

// The rule's first group, written out.
auto written_out(const Glossary& glossary) {
  return [&glossary](const Match& m) { return glossary.at(m[1]) + m.final_stop(); };
}

// "Elm Dr." is a street, but in "Dear Dr. Lee" and "Mount St. Helens" a name follows.
bool names_a_street(const Match& m) {
  static const Pattern kHouse(R"(\b\d+[A-Z]? (?:[\w.]+ ){1,3}$)");
  static const Pattern kName(R"(^ (?![NS][EW]?\b|[EW]\b|Apt|Suite|Ste\b|Unit|Station|Bridge|Journal)\p{Lu})");
  static const Pattern kYear(R"(\b(?:[Ii]n|[Bb]y|[Oo]f) \d+ )");
  static const Pattern kPreposition(R"(\b(?:on|onto|along|down|up|off) \p{Lu}\w+ $)");
  if (m[1] != "St" && m[1] != "Dr") return true;
  if (m.follows("the a dear my our his her")) return false;
  return !kName.occurs_in(m.after()) || kPreposition.occurs_in(m.before()) ||
         (kHouse.occurs_in(m.before()) && !kYear.occurs_in(m.before()));
}

// "U.S.A." is "U S A". Some, such as "a.m.", have been written out by now.
Words initialism(const Match& m) {
  std::string letters;
  for (const char letter : m[0]) {
    if (letter != '.') letters = join_words({letters, std::string(1, letter)});
  }
  return letters + m.final_stop();
}

}  // namespace

const Rules& abbreviation_rules() {
  static const Glossary titles(kTitles), streets(kStreets), labels(kLabels), short_forms(kShortForms), months(kMonths),
      weekdays(kWeekdays), states(kStates), directions(kDirections);
  const auto street = [](const Match& m) -> Words {
    if (!names_a_street(m)) return std::nullopt;
    return join_words({streets.at(m[1]), directions.find(m[2]).value_or("")}) + m.final_stop();
  };
  const auto label = [](const Match& m) -> Words {
    const bool is_answer = lower_case(m[1]) == "no" && m.follows("said say says is was answered or");
    const bool is_initial = m[1].size() == 1 && m[1] != lower_case(m[1]);
    if (is_initial || (is_answer && m[1] == "no")) return std::nullopt;
    return labels.find(lower_case(m[1]));
  };
  static const Rules rules(
      {{"title", titles.pattern()},
       {"street", streets.pattern()},
       {"short", short_forms.pattern()},
       {"month", months.pattern()},
       {"full month", std::string(kMonthNames)},
       {"weekday", weekdays.pattern()},
       {"state", states.pattern()},
       {"direction", directions.pattern()},
       {"name", R"(\p{Lu}[\w']+|\d+(?:st|nd|rd|th))"}},
      {
          {R"((?i)(?<![\pL.])(?:a\.m\b\.?|(?<=\d)am\b))", [](const Match& m) { return "AM" + m.final_stop(); }},
          {R"((?i)(?<![\pL.])(?:p\.m\b\.?|(?<=\d)pm\b))", [](const Match& m) { return "PM" + m.final_stop(); }},
          {R"(\b<name> \K(<street>)\b(?!')(?:\.? ([NS][EW])\b|\.)?)", street},
          {R"(\d \K(<direction>)\.?(?= (?:<name> ){1,2}(?:Street|Avenue|Road|Boulevard|Drive|Lane)\b))",
           written_out(directions)},
          {R"(\p{Lu}\w+,? \K(<state>)(?= \d{5}\b))", written_out(states)},
          // These codes are also words, degrees and other things.
          {R"(\p{Lu}\p{Ll}+, \K(?!(?:OK|IN|OR|ME|HI|OH|ID|MD|MA|MS|PA|LA|AR|VA|CT)\b)(<state>)(?=[,.;:!?)]| \p{Ll}|$))",
           written_out(states)},
          {R"((?<![\w.'])(?<!\d )([A-Za-z]{1,4})\.(?= ?\d| [IVX]{2,}\b| [IVX]\b(?!'| \p{Ll})| [A-Z]\d))", label},
          {R"(\b(?:(?<=[\w,] )No|[Nn][º°]|Apt|Fig|Vol|Ch|Rm|Ste|Hwy|ext|pp)(?= ?\d))",
           [](const Match& m) { return labels.find(lower_case(m[0])).value_or("number"); }},
          {R"(\b(?:Apt|Fig|Ste)\.(?= [A-Z]\b))",
           [](const Match& m) { return labels.at(lower_case(m[0].substr(0, 3))); }},
          {R"((?<![\w.])(?<!\d )(?!(?:Gen|Rep|Col|Rev|Det|Hon|Sen|Pres|MR|DR|ST) )(<title>)(?:\. ?| )(?=\p{Lu}|and |& |(?:de|van|von) ))",
           [](const Match& m) { return titles.at(m[1]) + ' '; }},
          {R"(\d \K(?=Dr|St|Mt|Gen|Capt|Prof|Ms|Lt|Col|Sen|Gov)(<title>)\.(?= \p{Lu}))", written_out(titles)},
          {R"(\b(Capt|Dr|Prof|Sgt|Lt|Gov|Ms)\b\.)", written_out(titles)},
          {R"((?<![\pL./])(<short>)(?![\w/])\.?)", written_out(short_forms)},
          {R"((?:\p{Lu}\w+|&|and) \KCo\b(?:\.|(?![\w-])))", [](const Match& m) { return "Company" + m.final_stop(); }},
          {R"(\bw/(?= \w|\w{3}))", "with"},
          {R"(\p{Lu}[\w.]*,? \Kv\.?(?= \p{Lu}))", "versus"},
          {R"(\b(<weekday>)\b\.?(?=,? (?:\d|<month>|May|June|July|March|April)| ?[-–/&,] ?<weekday>\b| (?:to|through|and|or) <weekday>\b))",
           [](const Match& m) { return m.follows("the") ? Words() : weekdays.at(m[1]); }},
          {R"(day(?: ?[-–/&,] ?| (?:to|through|and|or) )\K(<weekday>)\b\.?)", written_out(weekdays)},
          {R"(\b(?!Sun|Sat)(<weekday>)\.)", written_out(weekdays)},
          {R"(\b(<month>)\b\.?(?= '?\d|-\d| ?[-–] ?<month>\b))", written_out(months)},
          {R"((?:\d(?:st|nd|rd|th)?(?: of |[ -])|(?:ary|ber|ch|il|ne|ly|st|May) ?[-–] ?)\K(<month>)\b\.?)",
           written_out(months)},
          {R"(\b(?!Jan|Mar)(<month>)\.|\b(?:in|since|until|of|mid|early|late)[ -]\K(Jan)\.)",
           [](const Match& m) { return months.at(m[1] + m[2]) + m.final_stop(); }},
          {R"(\b\p{Lu}\p{Ll}+day\K ?[-–] ?(?=\p{Lu}\p{Ll}+day\b)|\b<full month>\K ?[-–] ?(?=<full month>\b))", " to "},
          {R"(\b(?:B\.C\.E\.|B\.C\.|A\.D\.|C\.E\.))",
           [](const Match& m) {
             std::string era = m[0];
             std::erase(era, '.');
             return era + m.final_stop();
           }},
          {R"((?<![\w.])(?:\p{Lu}\.)+\p{Lu}\b(?!\.\w)\.?)", initialism},
          // A phonemizer would end the sentence at an initial's full stop.
          {R"((?<![\w.'°])(?<!\d )(?!^[IVX]\. \p{Lu}\p{Ll})(\p{Lu})\.(?= \p{Lu}))", "$1"},
      });
  return rules;
}

}  // namespace myna::reading::english
