import java.lang.reflect.Constructor;
import java.nio.charset.StandardCharsets;
import java.nio.file.Files;
import java.nio.file.Paths;
import java.util.Random;
import java.util.function.IntUnaryOperator;

/**
 * Loads, heats and drops classes, so that their code and metadata are reused. A class GenD_NNNNN,
 * with its method spinD, is only ever called by viaD, which stays: java Unload SECONDS
 */
public class Unload extends ClassLoader {
    static int via0(IntUnaryOperator code, int n) { return code.applyAsInt(n); }
    static int via1(IntUnaryOperator code, int n) { return code.applyAsInt(n); }
    static int via2(IntUnaryOperator code, int n) { return code.applyAsInt(n); }
    static int via3(IntUnaryOperator code, int n) { return code.applyAsInt(n); }

    static IntUnaryOperator load(String template, int digit, int serial) throws Exception {
        String name = "Gen" + digit + "_" + (10000 + serial % 90000);
        byte[] bytes = template.replace("GenD_NNNNN", name).replace("spinD", "spin" + digit)
                .getBytes(StandardCharsets.ISO_8859_1);
        Constructor<?> constructor =
                new Unload().defineClass(name, bytes, 0, bytes.length).getDeclaredConstructor();
        constructor.setAccessible(true);
        return (IntUnaryOperator) constructor.newInstance();
    }

    public static void main(String[] arguments) throws Exception {
        byte[] file = Files.readAllBytes(Paths.get("GenD_NNNNN.class"));
        String template = new String(file, StandardCharsets.ISO_8859_1);
        Random random = new Random(1);
        long end = System.nanoTime() + (long) (Double.parseDouble(arguments[0]) * 1e9);
        for (int serial = 0, sum = 0; System.nanoTime() < end || serial < 80; serial++) {
            int digit = random.nextInt(4);
            IntUnaryOperator code = load(template, digit, serial);
            for (int i = 0; i < 6000; i++) {
                sum += digit == 0 ? via0(code, sum) : digit == 1 ? via1(code, sum)
                        : digit == 2 ? via2(code, sum) : via3(code, sum);
            }
            if (serial % 8 == 7) System.gc();
        }
    }
}

class GenD_NNNNN implements IntUnaryOperator {
    static int spinD(int sum) {
        for (int i = 0; i < 400; i++) sum = sum * 31 + (i ^ sum >> 3);
        return sum;
    }

    public int applyAsInt(int n) { return spinD(n) + 1; }
}
