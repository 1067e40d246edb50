#pragma once

#include <string_view>

namespace myna::cli {

// What `myna voices check` reads by default.
inline constexpr std::string_view kCheckPassage = R"(
The train to the coast leaves a little after nine in the morning.
Please remember to water the plants before you go to bed.
My sister found an old map in a box under the stairs.
Would you like some milk in your tea, or do you drink it black?
It rained all afternoon, so the children played games inside.
The meeting has been moved to Thursday because the manager is away.
We walked along the river until we reached a small stone bridge.
He opened the window and listened to the birds in the garden.
There are twelve eggs and a bottle of orange juice in the kitchen.
Turn left at the library, and the station will be on your right.
She has been learning to play the piano for almost three years.
I thought the film was too long, but the music was wonderful.
The doctor told him to rest and to drink plenty of water.
How much does it cost to send this letter to another country?
Our new house is close to the school and far from the noise of the city.
After dinner they washed the dishes and talked about their plans for the summer.
A strong wind blew the leaves across the empty street.
If you need any help with your computer, just give me a call.
The baker sells fresh bread every day except Sunday.
Nobody knew the answer, so the teacher explained the question again.
)";

}  // namespace myna::cli
