// The grid's third dimension counts the sequences.

struct RecurrentSequence {
  int first_row, rows;
  Address state;
};

layout(buffer_reference, buffer_reference_align = 8) readonly buffer RecurrentSequences { RecurrentSequence at[]; };

// Its state is the layer's part.
RecurrentSequence own_sequence(States states) {
  RecurrentSequence sequence = RecurrentSequences(states.sequences).at[gl_WorkGroupID.z];
  sequence.state = advanced(sequence.state, states.offset, 4);
  return sequence;
}
