from torch import nn


class Net(nn.Module):
    def __init__(self, rules):
        super().__init__()
        self.cells = nn.Conv2d(len(rules.planes), 2, 3, padding=1)

    def forward(self, planes):
        logits, values = self.cells(planes).flatten(2).unbind(1)
        return logits, values.mean(1)
