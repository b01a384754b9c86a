"""Python 2's builtins, modules and library names."""

from tf1compat.legacy.tables.rows import OURS, moved, ours, words

_PICKLE = f"{OURS}.python2.pickling"

# Gone from Python 3, so supplying them changes the meaning of nothing that worked.
REMOVED_BUILTINS = words(
    "xrange unicode basestring long unichr raw_input reduce reload cmp file execfile apply intern StandardError"
)
# Still there with another meaning, so replaced only in files known to be Python 2.
CHANGED_BUILTINS = words(
    "print range map filter zip round sorted open input ord isinstance str bytes bytearray dict set max min chr hash"
)
REMOVED_METHODS = words(
    "iteritems iterkeys itervalues viewitems viewkeys viewvalues has_key next xreadlines message decode"
    " func_name func_code func_defaults"
)
CHANGED_METHODS = words(
    """items keys values sort encode format join split rsplit strip lstrip rstrip replace startswith endswith
    find rfind index count partition rpartition translate resize fromkeys match search findall finditer sub subn
    write"""
)

# Still there with another meaning, so given only to files known to be Python 2.
CHANGED_NAMES = {
    **ours("collections", "python2.dictionaries", "Counter defaultdict=DefaultDict"),
    **ours("random", "python2.randomness", "Random seed randrange randint shuffle sample choice"),
    **ours("re", "python2.patterns", "compile split sub subn match search findall finditer"),
    **ours("math", "python2.library", "floor ceil"),
    **ours("numpy", "python2.library", "divide=numpy_divide"),
    **ours("hashlib", "python2.library", "new=new_hash md5 sha1 sha256 sha512"),
    **ours("zlib", "python2.library", "crc32"),
    **ours("struct", "python2.library", "pack unpack unpack_from"),
    **ours("base64", "python2.library", "b64encode"),
    **ours("csv", "python2.library", "writer=CsvWriter DictWriter"),
    **ours("json", "python2.library", "load=json_load loads=json_loads dump=json_dump dumps=json_dumps"),
    **ours("pickle", "python2.pickling", "load=load_in_order"),
    **ours("cPickle", "python2.pickling", "load=load_in_order"),
}

# Tried only when nothing of the name can be imported.
MODULES = {
    "cPickle": (f"{_PICKLE}:", "pickle:"),
    **dict.fromkeys(("StringIO", "cStringIO"), (f"{OURS}.python2.files:string_io",)),
    **{
        old: (f"{new}:",)
        for old, new in {
            "Queue": "queue",
            "Tkinter": "tkinter",
            "ConfigParser": "configparser",
            "copy_reg": "copyreg",
            "thread": "_thread",
            "httplib": "http.client",
            "cookielib": "http.cookiejar",
            "urlparse": "urllib.parse",
            "HTMLParser": "html.parser",
            "htmlentitydefs": "html.entities",
            "SocketServer": "socketserver",
            "BaseHTTPServer": "http.server",
            "SimpleHTTPServer": "http.server",
            "commands": "subprocess",
            "UserDict": "collections",
            "UserList": "collections",
            "exceptions": "builtins",
        }.items()
    },
    "__builtin__": ("builtins:", f"{OURS}.python2.builtins:"),
    "urllib2": ("urllib.request:", "urllib.error:", "urllib.parse:"),
    "sets": (),
    "md5": (),
    **{name: (f"PIL.{name}",) for name in ("Image", "ImageDraw", "ImageFont")},
}

NAMES = {
    **moved("sets", "builtins:", "Set=set ImmutableSet=frozenset"),
    **ours("md5", "python2.library", "md5 new=md5"),
    **moved("itertools", "builtins:", "izip=zip imap=map ifilter=filter"),
    **moved("itertools", "itertools:", "izip_longest=zip_longest ifilterfalse=filterfalse"),
    **moved("string", "string:", "letters=ascii_letters lowercase=ascii_lowercase uppercase=ascii_uppercase"),
    **moved("string", "builtins:", "atoi=int atol=int atof=float"),
    **moved(
        "string",
        "builtins:str",
        "maketrans lower upper split strip lstrip rstrip replace find zfill ljust rjust capitalize",
    ),
    **ours("string", "python2.builtins", "join=join_words"),
    **moved("urllib", "urllib.request:", "urlopen urlretrieve"),
    **moved("urllib", "urllib.parse:", "quote quote_plus unquote unquote_plus urlencode"),
    **moved("sys", "sys:", "maxint=maxsize"),
    **ours("sys", "python2.builtins", "setdefaultencoding"),
    **ours("operator", "python2.operators", "div=divide"),
    **moved("os", "os:", "getcwdu=getcwd"),
    **moved(
        "types",
        "builtins:",
        """BooleanType=bool DictType=dict FloatType=float IntType=int ListType=list LongType=int StringType=str
        TupleType=tuple UnicodeType=str""",
    ),
    "six.moves.cPickle": "cPickle",
    **moved("pickle", f"{_PICKLE}:", "load loads dump"),
}
