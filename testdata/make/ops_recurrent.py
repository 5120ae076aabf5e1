"""Recurrent layers."""

from kit import case, floats, ints
from torch import nn


class Layers(nn.Module):
    def __init__(self):
        super().__init__()
        self.lstm = nn.LSTM(3, 4, num_layers=2, bidirectional=True, batch_first=True)
        self.projected = nn.LSTM(3, 5, num_layers=2, bidirectional=True, proj_size=2)
        self.gru = nn.GRU(3, 4, bidirectional=True)
        self.tanh = nn.RNN(3, 2, num_layers=2, bias=False)
        self.relu = nn.RNN(3, 4, nonlinearity="relu", bidirectional=True)

    def forward(self, x, state):
        return self.lstm(x), self.projected(x), self.gru(x, state), self.tanh(x), self.relu(x, state)


@case(lambda: (floats(3, 2, 3), floats(2, 2, 4)), ("export",))
class RecurrentLayers(Layers):
    pass


@case(
    lambda length, batch: (floats(length, batch, 3), floats(2, batch, 4)),
    ("trace", "script"),
    runs=((4, 2), (1, 3), (7, 1)),
    dims={"length": (1, 4, 8), "batch": (1, 2, 3)},
    axes=({0: "length", 1: "batch"}, {1: "batch"}),
)
class DynamicRecurrentLayers(Layers):
    pass


@case(lambda: (floats(2, 3), floats(2, 4)))
class Cells(nn.Module):
    def __init__(self):
        super().__init__()
        self.lstm, self.gru = nn.LSTMCell(3, 4), nn.GRUCell(3, 4)
        self.tanh, self.relu = nn.RNNCell(3, 4, bias=False), nn.RNNCell(3, 4, nonlinearity="relu")

    def forward(self, x, state):
        return self.lstm(x, (state, -state)), self.gru(x, state), self.tanh(x), self.relu(x[0], state[0])


@case(lambda: (floats(4, 2, 3), ints(3, 4, 2)), ("trace",), refusal=["packed sequence", "data-dependent"])
class PackedSequence(nn.Module):
    def __init__(self):
        super().__init__()
        self.gru = nn.GRU(3, 2)

    def forward(self, x, lengths):
        return self.gru(nn.utils.rnn.pack_padded_sequence(x, lengths))[1]
