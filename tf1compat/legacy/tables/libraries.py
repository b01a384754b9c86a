"""What NumPy, Pillow, SciPy and Python 3's own library have removed or changed under old code."""

from tf1compat.legacy.tables.rows import OURS, aliases, moved, ours, words

# Old code always gets facades of these. Of any other module it gets one only if it mentions a restored name.
ALWAYS_FACADES = words("tensorflow keras numpy scipy PIL")

# Methods of types written in C cannot be put back, so uses of them are rewritten. See `libraries.methods`.
REMOVED_METHODS = words(
    """tostring fromstring itemset newbyteorder ptp textsize multiline_textsize getsize getoffset isAlive
    getchildren getiterator as_matrix"""
)

MODULES = {
    "numpy.lib": ("numpy.lib:", "numpy"),
    **aliases(
        "numpy.lib",
        "arraypad arraysetops function_base histograms index_tricks nanfunctions shape_base twodim_base type_check",
        "numpy",
    ),
    # No base, so that scipy.misc's pictures work without SciPy.
    "scipy.misc": (),
    "scipy.misc.pilutil": ("scipy.misc",),
    "scipy": (f"{OURS}.libraries.scipy_root:scipy", "numpy"),
    **aliases("scipy.ndimage", "filters interpolation measurements morphology", "scipy.ndimage:"),
    "tensorboard": (f"{OURS}.libraries.tensorboard_root:tensorboard",),
    "tensorboard.plugins": (f"{OURS}.libraries.tensorboard_root:plugins",),
    "tensorboard.plugins.projector": (f"{OURS}.libraries.tensorboard_root:projector",),
    "tensorboard.plugins.projector.projector_config_pb2": (f"{OURS}.libraries.tensorboard_root:projector",),
    "imp": (f"{OURS}.libraries.imp:",),
    **aliases("sklearn", "cross_validation grid_search learning_curve", "sklearn.model_selection:"),
    "sklearn.externals.joblib": ("joblib:",),
}

NAMES = {
    **moved("numpy", "builtins:", "int float complex object str unicode=str"),
    **moved(
        "numpy",
        "numpy:",
        """Inf=inf Infinity=inf infty=inf PINF=inf NaN=nan NAN=nan bool=bool_ bool8=bool_ float_=float64
        complex_=complex128 cfloat=complex128 singlecomplex=complex64 longfloat=longdouble longcomplex=clongdouble
        clongfloat=clongdouble int0=intp uint0=uintp object0=object_ string_=bytes_ bytes0=bytes_ unicode_=str_
        str0=str_ void0=void typeDict=sctypeDict product=prod cumproduct=cumprod alltrue=all sometrue=any
        round_=round mat=asmatrix row_stack=vstack rank=ndim""",
    ),
    **moved("numpy", "numpy.exceptions:", "AxisError ComplexWarning VisibleDeprecationWarning TooHardError"),
    **moved("numpy", "builtins:", "long=int"),
    "numpy.math": "math:",
    "numpy.warnings": "warnings:",
    **ours(
        "numpy",
        "libraries.numpy_names",
        """__all__=STAR_NAMES NINF PZERO NZERO RankWarning alen asscalar asfarray cast in1d msort sctypes trapz
        array asarray fromstring load save linspace reshape sum stack vstack hstack dstack column_stack
        where nonzero clip asanyarray shape size copy take delete split array_split transpose squeeze
        savez savez_compressed append floor ceil trunc histogram percentile unravel_index expand_dims issubdtype
        set_printoptions frombuffer""",
    ),
    **ours("numpy.random", "libraries.numpy_names", "permutation choice"),
    **moved(
        "PIL.Image",
        "PIL.Image:",
        "ANTIALIAS=LANCZOS LINEAR=BILINEAR CUBIC=BICUBIC fromstring=frombytes PILLOW_VERSION=__version__",
    ),
    "PIL.PILLOW_VERSION": "PIL:__version__",
    **ours("PIL.Image", "libraries.pillow", "fromarray isImageType"),
    **ours(
        "scipy.misc",
        "libraries.scipy_misc",
        "bytescale fromimage toimage imread imsave imresize imrotate imfilter imshow",
    ),
    **moved("scipy.misc", "scipy.special:", "comb factorial factorial2 logsumexp"),
    **moved("scipy.ndimage", "scipy.misc", "imread"),
    **moved(
        "scipy.signal",
        "scipy.signal.windows:",
        "bartlett blackman boxcar cosine gaussian hamming hann hanning=hann kaiser triang tukey",
    ),
    **moved("scipy.integrate", "scipy.integrate:", "trapz=trapezoid cumtrapz=cumulative_trapezoid simps=simpson"),
    **moved(
        "collections",
        "collections.abc:",
        """Callable Container Generator Hashable ItemsView Iterable Iterator KeysView Mapping MappingView
        MutableMapping MutableSequence MutableSet Sequence Set Sized ValuesView""",
    ),
    **ours("skimage.io", "libraries.pictures", "imread imsave"),
    **ours("skimage.color", "libraries.pictures", "rgb2gray rgb2grey=rgb2gray"),
    **ours("skimage.measure", "libraries.pictures", "compare_psnr compare_ssim"),
    **moved("skimage.measure", "skimage.metrics:", "compare_mse=mean_squared_error"),
    **ours(
        "skimage.transform",
        "libraries.pictures",
        "rescale pyramid_reduce pyramid_expand pyramid_gaussian pyramid_laplacian",
    ),
    **moved("skimage.util", "numpy:", "pad"),
    **ours("imageio", "libraries.pictures", "imwrite imsave=imwrite"),
    **ours("matplotlib", "libraries.plots", "use"),
    **ours("matplotlib.pyplot", "libraries.plots", "hist subplot"),
    **moved("matplotlib.pyplot", "matplotlib", "cm"),
    **moved("matplotlib.cm", "matplotlib.pyplot:", "get_cmap"),
    "os.errno": "errno:",
    **ours("os", "libraries.standard", "fdopen"),
    **moved("time", "time:", "clock=process_time"),
    **moved("fractions", "math:", "gcd"),
    **moved("base64", "base64:", "encodestring=encodebytes decodestring=decodebytes"),
    **ours("inspect", "libraries.standard", "getargspec"),
    **ours("random", "libraries.standard", "sample shuffle randint randrange seed"),
    **ours("importlib", "libraries.standard", "import_module reload"),
    **ours("yaml", "libraries.standard", "load=load_yaml"),
    **ours("subprocess", "children", "Popen call check_call check_output run"),
    **ours("os", "children", "system"),
}
