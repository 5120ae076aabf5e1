"""Complex numbers and Fourier transforms."""

import torch
from kit import case, floats
from torch import fft, nn

EVERY = ("export", "core", "trace", "script")
DYNAMIC = {"runs": ((6,), (3,), (9,)), "dims": {"n": (3, 6, 9)}, "axes": ({1: "n"},)}


def real(values: list[torch.Tensor]) -> list[torch.Tensor]:
    return [torch.view_as_real(z.resolve_conj()) for z in values]


@case(lambda: (floats(3, 4), floats(3, 4)), ("export", "trace", "script"))
class ComplexArithmetic(nn.Module):
    def forward(self, x, y):
        z, w = torch.complex(x, y), torch.polar(y[0].abs() + 1, x[0])
        product = z.clone()
        product *= w
        results = [
            product,
            z / w,
            x / w,
            z / 3,
            z * (-1.5 - 2j) + x,
            torch.sub(y[0], z, alpha=2),
            torch.exp(1j * x),
            z.conj() * z.square(),
            z @ z.t(),
            torch.einsum("ij,j->i", z, w),
            torch.where(x > 0, z, y).sum(1),
            torch.cat([x, z]).to(torch.complex64)[1:, 2].unsqueeze(0),
        ]
        return real(results), z.abs(), z.angle(), z.real, (z + 1).imag


@case(lambda n: (floats(2, n, 8),), EVERY, **DYNAMIC)
class RotaryPositions(nn.Module):
    def __init__(self):
        super().__init__()
        angles = torch.outer(torch.arange(12.0), 0.5 ** torch.arange(4.0))
        self.register_buffer("turns", torch.polar(torch.ones_like(angles), angles)[2:])

    def forward(self, x):
        pairs = torch.view_as_complex(x.reshape(2, -1, 4, 2))
        return torch.view_as_real(pairs * self.turns[: pairs.size(1)]).flatten(2)


@case(lambda: (floats(2, 2, 6, 8),), ("export", "trace", "script"))
class SpectralConvolution(nn.Module):
    def __init__(self):
        super().__init__()
        self.weight = nn.Parameter(torch.complex(floats(2, 3, 2, 2), floats(2, 3, 2, 2)))

    def forward(self, x):
        spectrum = torch.zeros(2, 3, 6, 5, dtype=torch.complex64)
        spectrum[:, :, :2, :2] = torch.einsum("bixy,ioxy->boxy", fft.rfft2(x)[:, :, :2, :2], self.weight)
        return fft.irfft2(spectrum, s=(6, 8))


@case(lambda: (floats(2, 3, 2),), ("export", "script"))
class WriteThroughComplexView(nn.Module):
    def forward(self, x):
        y = x + 1
        torch.view_as_complex(y)[1].mul_(2j)
        return y


@case(lambda: (floats(2, 6, 5),), ("export", "core"))
@case(lambda n: (floats(2, n, 5),), ("script",), **DYNAMIC)
class Transforms(nn.Module):
    def forward(self, x):
        z = torch.complex(x, x.flip(0))
        spectra = [
            fft.fft(x, dim=1),
            fft.ifft(z, 8, 1),
            fft.rfft(x, 4, norm="ortho"),
            fft.rfft2(x, norm="forward"),
            fft.ifftn(z, s=(4, 7)),
            fft.fftshift(fft.fftn(z)),
        ]
        signals = fft.irfft(z, dim=1), fft.irfft(z, 5, norm="forward"), fft.irfftn(z, dim=(2, 1)), fft.ifftshift(x, 1)
        return real(spectra), signals, fft.fftfreq(5, 0.5), fft.rfftfreq(6)


@case(lambda: (floats(2, 40),), ("export", "trace"))
@case(lambda n: (floats(2, n),), ("script",), runs=((40,), (21,), (64,)), dims={"n": (21, 40, 64)}, axes=({1: "n"},))
class Spectrogram(nn.Module):
    def __init__(self):
        super().__init__()
        self.register_buffer("window", torch.hann_window(12))

    def forward(self, x):
        spectrum = torch.stft(x, 16, 5, 12, self.window, return_complex=True)
        plain = torch.stft(x[0], 8, center=False, normalized=True, onesided=False, return_complex=True)
        return (
            spectrum.abs() ** 2,
            torch.istft(spectrum * 0.5j, 16, 5, 12, self.window),
            torch.istft(spectrum, 16, 5, 12, self.window, normalized=True, length=x.size(1)),
            torch.istft(plain, 8, center=False, onesided=False, length=37),
        )


@case(lambda: (floats(4),), refusal=["complex tensor", "view_as_real"])
class ComplexResult(nn.Module):
    def forward(self, x):
        return fft.fft(x)


@case(lambda: (floats(4),), refusal=["aten.log", "complex numbers"])
class ComplexLogarithm(nn.Module):
    def forward(self, x):
        return fft.fft(x).log().real
